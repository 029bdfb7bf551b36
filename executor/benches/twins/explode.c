/* The twin of explode.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), kits = parameter("kits"), count = 0;
    double unit = parameter("unit");
    struct part { int pieces; double cost; } *parts = NEW(struct part, 6 * kits);
    struct order { int kit, quantity; bool cancelled; } *orders = NEW(struct order, n);
    int *begin = NEW(int, kits + 1);
    for (long kit = 0; kit < kits; kit++) {
        begin[kit + 1] = begin[kit] + 1 + draw() % 6;
        for (long at = begin[kit]; at < begin[kit + 1]; at++) {
            long x = draw();
            parts[at] = (struct part){x % 4 + 1, x % 499 * unit};
        }
    }
    for (long i = 0; i < n; i++) {
        long x = draw();
        orders[i] = (struct order){x % kits, x % 9 + 1, x % 13 == 0};
    }
    start();
    struct pick { int order, pieces; double cost; } *picks = NEW(struct pick, 6 * n);
    for (long i = 0; i < n; i++) {
        struct order order = orders[i];
        if (order.cancelled) continue;
        for (long at = begin[order.kit], end = begin[order.kit + 1]; at < end; at++)
            picks[count++] = (struct pick){i, parts[at].pieces * order.quantity, parts[at].cost};
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += picks[i].order + picks[i].pieces * picks[i].cost;
    answer("answer", total);
}
