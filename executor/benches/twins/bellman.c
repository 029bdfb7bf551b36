/* The twin of bellman.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    struct edge { int from, to; double length; } *edges = NEW(struct edge, 6 * n);
    double *distance = NEW(double, n);
    for (long i = 0; i < n; i++) distance[i] = 1e9;
    for (long i = 0; i < 6 * n; i++) {
        long from = draw() % n, x = draw();
        edges[i] = (struct edge){from, x % n, (x % 97 + 1) * unit};
    }
    start();
    distance[0] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (struct edge *edge = edges; edge < edges + 6 * n; edge++) {
            double through = distance[edge->from] + edge->length;
            if (through < distance[edge->to]) {
                distance[edge->to] = through;
                changed = true;
            }
        }
    }
    stop();
    answer("answer", sum(distance, n));
}
