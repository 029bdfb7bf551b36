/* The twin of candles.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), now = 0, count = 0;
    double unit = parameter("unit");
    struct tick { int time, size; double price; } *ticks = NEW(struct tick, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        now += x % 7;
        ticks[i] = (struct tick){now, x % 50 + 1, (x % 201 + 900) * unit};
    }
    start();
    struct candle { int minute, volume; double open, high, low, close; };
    struct candle *candles = NEW(struct candle, now / 60 + 1);
    for (struct tick *t = ticks; t < ticks + n; t++) {
        int minute = t->time / 60;
        if (!count || candles[count - 1].minute != minute)
            candles[count++] = (struct candle){minute, 0, t->price, t->price, t->price, 0};
        struct candle *c = &candles[count - 1];
        c->high = MAX(c->high, t->price);
        c->low = MIN(c->low, t->price);
        c->close = t->price;
        c->volume += t->size;
    }
    stop();
    double total = 0;
    for (struct candle *c = candles; c < candles + count; c++)
        total += c->high - c->low + c->close - c->open + c->volume;
    answer("answer", total);
}
