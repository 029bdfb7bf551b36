/* The twin of median.aup. */
#include "twin.h"

static inline double median(double x, double a, double b) {
    double low = MIN(a, b), high = MAX(a, b), raised = MAX(x, low);
    return MIN(raised, high);
}

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    start();
    double *value = NEW(double, n * n), *across = NEW(double, n * n);
    for (long at = 0; at < n * n; at++) {
        long x = draw();
        value[at] = (x % 10 == 0 ? 255 : x % 199) * unit;
    }
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 0; row < n; row++) {
            for (long at = row * n + 1; at < row * n + n - 1; at++)
                across[at] = median(value[at], value[at - 1], value[at + 1]);
        }
        for (long row = 1; row < n - 1; row++) {
            for (long at = row * n + 1; at < row * n + n - 1; at++)
                value[at] = median(across[at], across[at - n], across[at + n]);
        }
    }
    stop();
    answer("answer", sum(value, n * n));
}
