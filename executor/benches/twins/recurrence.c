/* The twin of recurrence.aup. */
#include "twin.h"

int main(void) {
    int n = parameter("n"), passes = parameter("passes");
    double *terms = NEW(double, n), *weights = NEW(double, n * n);
    for (int i = 0; i < n; i++) terms[i] = 1 + i % 7;
    for (int i = 0; i < n * n; i++) weights[i] = (draw() % 2001 - 1000) / 1000.0 / n;
    start();
    for (int pass = 0; pass < passes; pass++) {
        for (int i = 1; i < n; i++) {
            double total = terms[i];
            for (int k = 0; k < i; k++) total += weights[i * n + k] * terms[i - k - 1];
            terms[i] = total;
        }
    }
    stop();
    answer("answer", sum(terms, n));
}
