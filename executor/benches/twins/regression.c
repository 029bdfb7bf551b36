/* The twin of regression.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *xs = NEW(double, n), *ys = NEW(double, n), slopes = 0;
    for (long i = 0; i < n; i++) {
        long x = draw();
        xs[i] = x % 1000 * unit;
        ys[i] = (x % 1000 * 3 + x % 101) * unit;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        double mean_x = sum(xs, n) / n, mean_y = sum(ys, n) / n, spread = 0, together = 0;
        for (long i = 0; i < n; i++) {
            spread += (xs[i] - mean_x) * (xs[i] - mean_x);
            together += (xs[i] - mean_x) * (ys[i] - mean_y);
        }
        slopes += together / spread;
        ys[pass] = mean_y;
    }
    stop();
    answer("answer", slopes);
}
