/* The twin of matrixchain.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    long *side = NEW(long, n + 1);
    for (long i = 0; i <= n; i++) side[i] = draw() % 90 + 10;
    start();
    long *table = NEW(long, n * n);
    for (long span = 1; span < n; span++) {
        for (long i = 0, j = span; j < n; i++, j++) {
            long outer = side[i] * side[j + 1], best = INT64_MAX;
            for (long k = i; k < j; k++) {
                long cost = table[i * n + k] + table[(k + 1) * n + j] + outer * side[k + 1];
                best = MIN(best, cost);
            }
            table[i * n + j] = best;
        }
    }
    stop();
    answer("answer", table[n - 1]);
}
