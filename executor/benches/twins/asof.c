/* The twin of asof.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), quoted = 0, traded = 0, now = 0;
    double unit = parameter("unit");
    struct quote { long time; double price; } *quotes = NEW(struct quote, n);
    struct trade { int time, shares; double worth; } *trades = NEW(struct trade, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        if (i == 0 || x % 3) quotes[quoted++] = (struct quote){now, (x % 101 + 950) * unit};
        else trades[traded++] = (struct trade){now, x % 500 + 1, 0};
        now += 1 + x % 7;
    }
    start();
    struct quote *quote = quotes, *last = quotes + quoted - 1;
    for (struct trade *trade = trades; trade < trades + traded; trade++) {
        while (quote < last && quote[1].time <= trade->time) quote++;
        trade->worth = trade->shares * quote->price;
    }
    stop();
    double total = 0;
    for (long i = 0; i < traded; i++) total += trades[i].worth;
    answer("answer", total);
}
