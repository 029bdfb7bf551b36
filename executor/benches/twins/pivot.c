/* The twin of pivot.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), shops = parameter("shops");
    double unit = parameter("unit");
    struct receipt { int shop, time; double amount; bool refund; };
    struct receipt *receipts = NEW(struct receipt, n);
    for (long i = 0; i < n; i++) {
        long shop = draw() % shops, x = draw();
        receipts[i] = (struct receipt){shop, x, (x % 499 + 1) * unit, x % 19 == 0};
    }
    start();
    double *takings = NEW(double, shops * 24), shares = 0;
    for (struct receipt *r = receipts; r < receipts + n; r++) {
        if (!r->refund) takings[r->shop * 24 + r->time / 3600 % 24] += r->amount;
    }
    for (long shop = 0; shop < shops; shop++) {
        double *day = takings + shop * 24, total = sum(day, 24), best = 0;
        for (int hour = 0; hour < 24; hour++) best = MAX(best, day[hour]);
        if (total > 0) shares += best / total;
    }
    stop();
    answer("answer", shares);
}
