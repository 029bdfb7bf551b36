/* The twin of gramschmidt.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), m = parameter("m");
    double *vectors = NEW(double, m * n);
    for (long i = 0; i < m * n; i++) vectors[i] = draw() % 2001 / 1000.0 - 0.5;
    start();
    for (long i = 0; i < m; i++) {
        double *base = vectors + i * n, norm = 0;
        for (long k = 0; k < n; k++) norm += base[k] * base[k];
        for (long j = i + 1; j < m; j++) {
            double *other = vectors + j * n, dot = 0;
            for (long k = 0; k < n; k++) dot += base[k] * other[k];
            double share = dot / norm;
            for (long k = 0; k < n; k++) other[k] -= share * base[k];
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < m * n; i++) total += vectors[i] * vectors[i];
    answer("answer", total);
}
