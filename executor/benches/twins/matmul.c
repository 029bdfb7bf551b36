/* The twin of matmul.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    double *a = NEW(double, n * n), *b = NEW(double, n * n), *c = NEW(double, n * n);
    for (long at = 0; at < n * n; at++) {
        a[at] = draw() % 100;
        b[at] = draw() % 100;
    }
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++) {
            double dot = 0;
            for (long k = 0; k < n; k++) dot += a[i * n + k] * b[k * n + j];
            c[i * n + j] = dot;
        }
    }
    double total = sum(c, n * n);
    stop();
    answer("total", total);
    answer("last", c[n * n - 1]);
}
