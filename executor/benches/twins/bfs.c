/* The twin of bfs.aup. */
#include "twin.h"

static int by_value(const void *a, const void *b) {
    long left = *(const long *)a, right = *(const long *)b;
    return (left > right) - (left < right);
}

int main(void) {
    long nodes = parameter("nodes"), edges = parameter("edges");
    long *keys = NEW(long, edges);
    for (long i = 0; i < edges; i++) {
        long from = draw() % nodes;
        keys[i] = from << 20 | draw() % nodes;
    }
    qsort(keys, edges, sizeof *keys, by_value);
    int *offset = NEW(int, nodes + 1), *target = NEW(int, edges);
    for (long i = 0, count = 0; i < edges; i++) {
        if (i > 0 && keys[i] == keys[i - 1]) continue;
        target[count++] = keys[i] & 0xfffff;
        offset[(keys[i] >> 20) + 1]++;
    }
    for (long node = 0; node < nodes; node++) offset[node + 1] += offset[node];
    free(keys);
    start();
    int *depth = NEW(int, nodes), *queue = NEW(int, nodes), reached = 1;
    memset(depth + 1, -1, (nodes - 1) * sizeof *depth);
    for (int i = 0; i < reached; i++) {
        int node = queue[i];
        for (int at = offset[node]; at < offset[node + 1]; at++) {
            if (depth[target[at]] >= 0) continue;
            depth[target[at]] = depth[node] + 1;
            queue[reached++] = target[at];
        }
    }
    long depths = 0;
    for (long node = 0; node < nodes; node++) depths += MAX(depth[node], 0);
    stop();
    answer("reached", reached);
    answer("depths", depths);
}
