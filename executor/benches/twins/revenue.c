/* The twin of revenue.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    int *day = NEW(int, n), *quantity = NEW(int, n), *discount = NEW(int, n);
    double *price = NEW(double, n), total = 0;
    for (long i = 0; i < n; i++) {
        long x = draw();
        day[i] = x % 2557;
        quantity[i] = x % 53;
        discount[i] = x % 11;
        price[i] = x % 9973 * unit;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        long from = pass * 7 + 300;
        double revenue = 0;
        for (long i = 0; i < n; i++) {
            if (day[i] >= from && day[i] < from + 365 && discount[i] >= 5 && quantity[i] < 24)
                revenue += price[i] * discount[i];
        }
        total += revenue;
    }
    stop();
    answer("answer", total);
}
