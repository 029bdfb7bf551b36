/* The twin of warping.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), width = n + 1;
    double unit = parameter("unit");
    start();
    double *a = NEW(double, n), *b = NEW(double, n), *table = NEW(double, width * width);
    for (long i = 0; i < n; i++) {
        long x = draw();
        a[i] = x % 101 * unit;
        b[i] = x % 103 * unit;
    }
    for (long i = 1; i < width; i++) table[i] = table[i * width] = 1e18;
    for (long i = 1; i < width; i++) {
        double *row = table + i * width, *above = row - width;
        for (long j = 1; j < width; j++) {
            double gap = a[i - 1] - b[j - 1], best = MIN(above[j - 1], above[j]);
            row[j] = gap * gap + MIN(best, row[j - 1]);
        }
    }
    stop();
    answer("answer", table[width * width - 1]);
}
