/* The twin of histogram.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), bins = parameter("bins"), passes = parameter("passes");
    double unit = parameter("unit");
    double *values = NEW(double, n);
    long *hits = NEW(long, bins);
    for (long i = 0; i < n; i++) {
        long x = draw();
        values[i] = (x % 5003 + x % 4999) * unit;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        double low = values[0], high = values[0];
        for (long i = 0; i < n; i++) {
            low = MIN(low, values[i]);
            high = MAX(high, values[i]);
        }
        double width = (high - low + 1) / bins;
        for (long i = 0; i < n; i++) hits[(long)((values[i] - low) / width)]++;
    }
    stop();
    double total = 0;
    for (long i = 0; i < bins; i++) total += hits[i] * i;
    answer("answer", total);
}
