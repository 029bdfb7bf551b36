/* The twin of sieve.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    bool *prime = NEW(bool, n);
    memset(prime + 2, true, n - 2);
    for (long p = 2; p * p < n; p++) {
        if (!prime[p]) continue;
        for (long multiple = p * p; multiple < n; multiple += p) prime[multiple] = false;
    }
    long count = 0;
    for (long i = 0; i < n; i++) count += prime[i];
    stop();
    answer("answer", count);
}
