/* The twin of lu.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double *a = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) a[i] = draw() % 100;
    for (long i = 0; i < n; i++) a[i * n + i] = 100 * n;
    start();
    for (long k = 0; k < n; k++) {
        for (long i = k + 1; i < n; i++) {
            double factor = a[i * n + k] /= a[k * n + k];
            for (long j = k + 1; j < n; j++) a[i * n + j] -= factor * a[k * n + j];
        }
    }
    stop();
    answer("answer", sum(a, n * n));
}
