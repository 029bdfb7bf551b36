/* The twin of starjoin.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = parameter("products");
    double unit = parameter("unit"), *margins = NEW(double, 20);
    struct store { bool open; double discount; } *stores = NEW(struct store, 201);
    for (int id = 1; id < 201; id++) stores[id] = (struct store){id % 5 != 0, id % 4};
    int bits = table_bits(count);
    long mask = (1L << bits) - 1;
    struct product { int code, category; double price, cost; };
    struct product *table = NEW(struct product, mask + 1);
    for (long i = 0; i < count; i++) {
        long x = draw(), code = 100000 + i * 137, at = hash(code, bits);
        if (x % 11 == 0) continue;
        while (table[at].code) at = (at + 1) & mask;
        table[at] = (struct product){code, x % 20, (x % 89 + 50) * unit, x % 47 * unit};
    }
    struct sale { int product, store, quantity; } *sales = NEW(struct sale, n);
    for (long i = 0; i < n; i++) {
        long code = 100000 + draw() % count * 137, x = draw();
        sales[i] = (struct sale){code, x % 200 + 1, x % 9 + 1};
    }
    start();
    for (struct sale *sale = sales; sale < sales + n; sale++) {
        struct store *store = &stores[sale->store];
        if (!store->open) continue;
        long at = hash(sale->product, bits);
        while (table[at].code && table[at].code != sale->product) at = (at + 1) & mask;
        struct product *p = &table[at];
        if (!p->code) continue;
        margins[p->category] += sale->quantity * (p->price - store->discount - p->cost);
    }
    stop();
    double total = 0;
    for (int i = 0; i < 20; i++) total += margins[i] * (i + 1);
    answer("answer", total);
}
