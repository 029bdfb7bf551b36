/* The twin of pagerank.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    int *from = NEW(int, 8 * n), *to = NEW(int, 8 * n), *links = NEW(int, n);
    double *rank = NEW(double, n), *share = NEW(double, n), *received = NEW(double, n);
    for (long i = 0; i < n; i++) rank[i] = 1;
    for (long i = 0; i < 8 * n; i++) {
        from[i] = draw() % n;
        to[i] = draw() % n;
        links[from[i]]++;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long i = 0; i < n; i++) {
            share[i] = rank[i] / MAX(links[i], 1);
            received[i] = 0;
        }
        for (long i = 0; i < 8 * n; i++) received[to[i]] += share[from[i]];
        for (long i = 0; i < n; i++) rank[i] = 0.15 + 0.85 * received[i];
    }
    stop();
    answer("answer", sum(rank, n));
}
