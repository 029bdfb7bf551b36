/* The twin of components.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = 0, count = 0;
    int *label = NEW(int, n);
    struct edge { int from, to; } *edges = NEW(struct edge, 2 * n);
    for (long i = 0; i < n; i++) label[i] = i;
    for (long i = 0; i < 2 * n; i++) {
        edges[i].from = draw() % n;
        edges[i].to = draw() % n;
    }
    start();
    for (bool changed = true; changed; passes++) {
        changed = false;
        for (struct edge *edge = edges; edge < edges + 2 * n; edge++) {
            int a = label[edge->from], b = label[edge->to];
            if (a != b) {
                label[edge->from] = label[edge->to] = MIN(a, b);
                changed = true;
            }
        }
    }
    stop();
    for (long i = 0; i < n; i++) count += label[i] == i;
    answer("passes", passes);
    answer("answer", count);
}
