/* The twin of householder.aup. */
#include "twin.h"

int main(void) {
    long m = parameter("m"), n = parameter("n");
    double unit = parameter("unit"), total = 0;
    double *a = NEW(double, m * n);
    for (long at = 0; at < m * n; at++) a[at] = (draw() % 201 - 100) * unit;
    start();
    double *dots = NEW(double, n);
    for (long k = 0; k < n; k++) {
        double squares = 0;
        for (long i = k; i < m; i++) squares += a[i * n + k] * a[i * n + k];
        double norm = squares, *pivot = &a[k * n + k];
        for (int step = 0; step < 30; step++) norm = (norm + squares / norm) / 2;
        if (*pivot < 0) norm = -norm;
        *pivot += norm;
        double scale = norm * *pivot;
        memset(dots, 0, n * sizeof *dots);
        for (long i = k; i < m; i++) {
            double *row = a + i * n, v = row[k];
            for (long j = k + 1; j < n; j++) dots[j] += v * row[j];
        }
        for (long i = k; i < m; i++) {
            double *row = a + i * n, v = row[k] / scale;
            for (long j = k + 1; j < n; j++) row[j] -= v * dots[j];
        }
        *pivot = -norm;
        total += sum(pivot, n - k);
    }
    stop();
    answer("answer", total);
}
