/* The twin of dijkstra.aup. */
#include "twin.h"

/* A binary heap, counted from 1, of keys with the distance above the node. */
static void push(long *heap, long *size, long key) {
    long at = ++*size;
    for (; at > 1 && heap[at / 2] > key; at /= 2) heap[at] = heap[at / 2];
    heap[at] = key;
}

static long pop(long *heap, long *size) {
    long least = heap[1], key = heap[(*size)--], at = 1;
    for (long child; (child = 2 * at) <= *size; at = child) {
        child += child < *size && heap[child + 1] < heap[child];
        if (heap[child] >= key) break;
        heap[at] = heap[child];
    }
    heap[at] = key;
    return least;
}

int main(void) {
    long n = parameter("n");
    struct edge { int to, length; } *edges = NEW(struct edge, 6 * n);
    int *distance = NEW(int, n);
    for (long i = 0; i < n; i++) distance[i] = 1000000000;
    for (long i = 0; i < 6 * n; i++) {
        long x = draw();
        edges[i] = (struct edge){x % n, x % 97 + 1};
    }
    start();
    long *heap = NEW(long, 6 * n + 2), size = 0;
    distance[0] = 0;
    push(heap, &size, 0);
    while (size > 0) {
        long key = pop(heap, &size), node = key & 0xffffffff;
        if (key >> 32 != distance[node]) continue;
        for (struct edge *edge = edges + 6 * node; edge < edges + 6 * node + 6; edge++) {
            long through = distance[node] + edge->length;
            if (through < distance[edge->to]) {
                distance[edge->to] = through;
                push(heap, &size, through << 32 | edge->to);
            }
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += distance[i];
    answer("answer", total);
}
