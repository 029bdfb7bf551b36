/* The twin of spmv.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    int *from = NEW(int, n + 1), *column = NEW(int, 15 * n), count = 0;
    double *value = NEW(double, 15 * n), *xs = NEW(double, n), *ys = NEW(double, n);
    for (long i = 0; i < n; i++) {
        for (long length = draw() % 15 + 1; length > 0; length--) {
            long x = draw();
            column[count] = x % n;
            value[count++] = x % 97 * unit;
        }
        from[i + 1] = count;
        xs[i] = i % 10;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 0; row < n; row++) {
            double dot = 0;
            for (int at = from[row]; at < from[row + 1]; at++) dot += value[at] * xs[column[at]];
            ys[row] += dot;
        }
        xs[pass] = 10;
    }
    stop();
    answer("answer", sum(ys, n));
}
