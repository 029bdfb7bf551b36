/* The twin of groupby.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), groups = parameter("groups");
    double unit = parameter("unit");
    uint32_t *customer = NEW(uint32_t, n);
    double *amount = NEW(double, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        customer[i] = (x % groups + 1) * 69621 % 2147483647;
        amount[i] = x % 997 * unit;
    }
    start();
    int bits = table_bits(groups);
    long size = 1L << bits, count = 0;
    struct group { uint32_t customer, sales; double total, largest; };
    struct group *table = NEW(struct group, size);
    for (long i = 0; i < n; i++) {
        long at = hash(customer[i], bits);
        while (table[at].sales && table[at].customer != customer[i]) at = (at + 1) & (size - 1);
        struct group *group = &table[at];
        group->customer = customer[i];
        group->sales++;
        group->total += amount[i];
        group->largest = MAX(group->largest, amount[i]);
    }
    double best = 0;
    for (struct group *group = table; group < table + size; group++) {
        if (!group->sales) continue;
        best = MAX(best, group->total / group->sales + group->largest);
        count++;
    }
    stop();
    answer("answer", best + count);
}
