/* The twin of axpy.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *xs = NEW(double, n), *ys = NEW(double, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        xs[i] = x % 100 * unit;
        ys[i] = x % 77 * unit;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        double a = pass % 7 - 2;
        for (long i = 0; i < n; i++) ys[i] += a * xs[i];
    }
    stop();
    answer("answer", sum(ys, n));
}
