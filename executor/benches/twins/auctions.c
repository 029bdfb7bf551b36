/* The twin of auctions.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = parameter("lots");
    double unit = parameter("unit");
    struct bid { int lot, bidder; double amount; } *bids = NEW(struct bid, n);
    for (long i = 0; i < n; i++) {
        long lot = 1000 + draw() % count, x = draw();
        bids[i] = (struct bid){lot, x % 5003, (x % 9973 + 1) * unit};
    }
    start();
    struct lot { double best, second; int winner; bool seen, contested; };
    struct lot *lots = NEW(struct lot, count);
    for (struct bid *bid = bids; bid < bids + n; bid++) {
        struct lot *lot = &lots[bid->lot - 1000];
        lot->contested = lot->seen;
        lot->seen = true;
        if (bid->amount > lot->best) {
            lot->second = lot->best;
            lot->best = bid->amount;
            lot->winner = bid->bidder;
        } else if (bid->amount > lot->second) {
            lot->second = bid->amount;
        }
    }
    stop();
    double total = 0;
    for (struct lot *lot = lots; lot < lots + count; lot++) {
        if (lot->contested) total += lot->second + lot->winner;
    }
    answer("answer", total);
}
