/* The twin of durbin.aup. */
#include <math.h>
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double *r = NEW(double, n);
    for (long i = 0; i < n; i++) r[i] = (0.3 + draw() % 1000 / 20000.0) / (i + 1);
    start();
    double *value = NEW(double, n), *next = NEW(double, n);
    double alpha = -r[0], beta = 1;
    value[0] = alpha;
    for (long k = 1; k < n; k++) {
        beta = (1 - alpha * alpha) * beta;
        double total = 0;
        for (long i = 0; i < k; i++) total += r[k - i - 1] * value[i];
        alpha = -(r[k] + total) / beta;
        for (long i = 0; i < k; i++) next[i] = value[i] + alpha * value[k - i - 1];
        SWAP(double *, value, next);
        value[k] = alpha;
    }
    stop();
    double size = 0;
    for (long i = 0; i < n; i++) size += fabs(value[i]);
    answer("residual", beta);
    answer("answer", size);
}
