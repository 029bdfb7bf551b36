/* The twin of poker.aup. */
#include "twin.h"

#define ACE 12

struct card { int rank, suit; };

static int kind_of(const struct card *hand) {
    int ranks[13] = {0}, low = ACE, high = 0, most = 0, twos = 0;
    bool flush = true;
    for (int i = 0; i < 5; i++) {
        ranks[hand[i].rank]++;
        if (hand[i].suit != hand[0].suit) flush = false;
        low = MIN(low, hand[i].rank);
        high = MAX(high, hand[i].rank);
    }
    for (int r = 0; r < 13; r++) {
        most = MAX(most, ranks[r]);
        twos += ranks[r] == 2;
    }
    bool wheel = high == ACE && ranks[0] + ranks[1] + ranks[2] + ranks[3] == 4;
    bool straight = most == 1 && (high - low == 4 || wheel);
    if (straight && flush) return 8;
    if (most == 4) return 7;
    if (most == 3 && twos == 1) return 6;
    if (flush) return 5;
    if (straight) return 4;
    if (most == 3) return 3;
    return twos;
}

int main(void) {
    long n = parameter("n");
    struct card deck[52], *cards = NEW(struct card, 5 * n);
    int *hands = NEW(int, n);
    long *kinds = NEW(long, 9);
    for (int i = 0; i < 52; i++) deck[i] = (struct card){i % 13, i / 13};
    for (long h = 0; h < n; h++) {
        for (int i = 0; i < 5; i++) {
            int picked = i + draw() % (52 - i);
            SWAP(struct card, deck[i], deck[picked]);
            cards[5 * h + i] = deck[i];
        }
    }
    start();
    for (long h = 0; h < n; h++) {
        hands[h] = kind_of(cards + 5 * h);
        kinds[hands[h]]++;
    }
    stop();
    long total = 0;
    for (long h = 0; h < n; h++) total += hands[h] * (h % 100 + 1);
    answer("pairs", kinds[1]);
    answer("answer", total);
}
