/* The twin of spectralnorm.aup. */
#include <math.h>
#include "twin.h"

static double a(int i, int j) {
    return 1.0 / ((i + j) * (i + j + 1) / 2 + i + 1);
}

static void times(int n, const double *in, double *out) {
    for (int i = 0; i < n; i++) {
        double total = 0;
        for (int j = 0; j < n; j++) total += a(i, j) * in[j];
        out[i] = total;
    }
}

static void times_transposed(int n, const double *in, double *out) {
    for (int i = 0; i < n; i++) {
        double total = 0;
        for (int j = 0; j < n; j++) total += a(j, i) * in[j];
        out[i] = total;
    }
}

int main(void) {
    int n = parameter("n"), passes = parameter("passes");
    double *u = NEW(double, n), *v = NEW(double, n), *between = NEW(double, n);
    for (int i = 0; i < n; i++) u[i] = 1;
    start();
    for (int pass = 0; pass < passes; pass++) {
        times(n, u, between);
        times_transposed(n, between, v);
        times(n, v, between);
        times_transposed(n, between, u);
    }
    double uv = 0, vv = 0;
    for (int i = 0; i < n; i++) {
        uv += u[i] * v[i];
        vv += v[i] * v[i];
    }
    double norm = sqrt(uv / vv);
    stop();
    answer("answer", norm);
}
