/* The twin of gains.aup. */
#include "twin.h"

struct trade { int stock, day, shares; bool buy; double price; };
struct lot { int day, shares; double price; struct lot *next; };
struct stock { struct lot *oldest, *newest; double short_term, long_term; };

int main(void) {
    long n = parameter("n");
    int tickers = parameter("tickers");
    struct trade *trades = NEW(struct trade, n);
    struct stock *stocks = NEW(struct stock, tickers);
    int *held = NEW(int, tickers);
    for (long i = 0; i < n; i++) {
        int stock = draw() % tickers;
        long x = draw();
        int day = i * 3650 / n, shares = 10 + x % 191;
        bool buy = x % 2 == 0 || shares > held[stock];
        held[stock] += buy ? shares : -shares;
        trades[i] = (struct trade){stock, day, shares, buy, (2000 + day + x % 997) / 100.0};
    }
    start();
    for (struct trade *trade = trades; trade < trades + n; trade++) {
        struct stock *stock = &stocks[trade->stock];
        if (trade->buy) {
            struct lot *lot = malloc(sizeof *lot);
            if (!lot) return 1;
            *lot = (struct lot){trade->day, trade->shares, trade->price, NULL};
            if (stock->oldest) stock->newest->next = lot;
            else stock->oldest = lot;
            stock->newest = lot;
            continue;
        }
        for (int left = trade->shares; left > 0;) {
            struct lot *lot = stock->oldest;
            int sold = MIN(left, lot->shares);
            double gain = sold * (trade->price - lot->price);
            if (trade->day - lot->day > 365) stock->long_term += gain;
            else stock->short_term += gain;
            left -= sold;
            lot->shares -= sold;
            if (lot->shares == 0) {
                stock->oldest = lot->next;
                free(lot);
            }
        }
    }
    stop();
    long open = 0;
    double tax = 0;
    for (struct stock *s = stocks; s < stocks + tickers; s++) {
        for (struct lot *lot = s->oldest; lot; lot = lot->next) open++;
        tax += 0.37 * s->short_term + 0.2 * s->long_term;
    }
    answer("open", open);
    answer("answer", tax);
}
