/* The twin of drawdown.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *price = NEW(double, n), *average = NEW(double, n), deepest = 0;
    for (long i = 0, whole = 100000; i < n; i++) price[i] = (whole += draw() % 21 - 10) * unit;
    start();
    for (long width = 20; width < passes + 20; width++) {
        double window = 0, peak = 0;
        for (long i = 0; i < n; i++) {
            window += price[i];
            if (i >= width) window -= price[i - width];
            average[i] = window / MIN(i + 1, width);
            peak = MAX(peak, price[i]);
            deepest = MAX(deepest, peak - price[i]);
        }
    }
    stop();
    answer("answer", sum(average, n) + deepest);
}
