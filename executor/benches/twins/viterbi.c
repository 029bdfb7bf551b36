/* The twin of viterbi.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), m = parameter("modes");
    double unit = parameter("unit");
    double *moves = NEW(double, m * m), *emissions = NEW(double, m * 8);
    int *symbol = NEW(int, n), *path = NEW(int, n);
    for (long i = 0; i < m * m; i++) moves[i] = draw() % 100 * unit;
    for (long i = 0; i < m * 8; i++) emissions[i] = draw() % 100 * unit;
    for (long i = 0; i < n; i++) symbol[i] = draw() % 8;
    start();
    double *costs = NEW(double, m), *next = NEW(double, m);
    int *links = NEW(int, n * m);
    for (long t = 0; t < n; t++) {
        for (long to = 0; to < m; to++) {
            double best = 1e300;
            int source = 0;
            for (long from = 0; from < m; from++) {
                double cost = costs[from] + moves[to * m + from];
                if (cost < best) {
                    best = cost;
                    source = from;
                }
            }
            next[to] = best + emissions[to * 8 + symbol[t]];
            links[t * m + to] = source;
        }
        SWAP(double *, costs, next);
    }
    long cheapest = 0, total = 0;
    for (long i = 0; i < m; i++) {
        if (costs[i] < costs[cheapest]) cheapest = i;
    }
    for (long t = n - 1, at = cheapest; t >= 0; t--) {
        path[t] = at;
        at = links[t * m + at];
    }
    for (long t = 0; t < n; t++) total += path[t];
    stop();
    answer("answer", costs[cheapest] + total);
}
