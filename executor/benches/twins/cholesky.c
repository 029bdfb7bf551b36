/* The twin of cholesky.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double *a = NEW(double, n * n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            long x = draw();
            a[row * n + column] = column < row ? x % 100 / 100.0 : column == row ? n : 0;
        }
    }
    start();
    double *scaled = NEW(double, n);
    for (long j = 0; j < n; j++) {
        double pivot = a[j * n + j];
        for (long k = 0; k < j; k++) {
            scaled[k] = a[j * n + k] * a[k * n + k];
            pivot -= a[j * n + k] * scaled[k];
        }
        if (pivot <= 0) return 1;
        a[j * n + j] = pivot;
        for (long i = j + 1; i < n; i++) {
            double rest = a[i * n + j];
            for (long k = 0; k < j; k++) rest -= a[i * n + k] * scaled[k];
            a[i * n + j] = rest / pivot;
        }
    }
    stop();
    answer("answer", sum(a, n * n));
}
