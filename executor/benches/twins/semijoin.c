/* The twin of semijoin.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), products = parameter("products");
    double unit = parameter("unit");
    int bits = table_bits(products);
    long mask = (1L << bits) - 1;
    struct product { uint32_t id; double price; } *catalogue = NEW(struct product, mask + 1);
    for (long i = 0; i < products; i++) {
        long id = (2 * i + 1) * 69621 % 2147483647, at = hash(id, bits);
        while (catalogue[at].id) at = (at + 1) & mask;
        catalogue[at] = (struct product){id, i % 500 * unit};
    }
    struct order { uint32_t product, quantity; } *orders = NEW(struct order, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        orders[i] = (struct order){(x % (2 * products) + 1) * 69621 % 2147483647, x % 9 + 1};
    }
    start();
    double total = 0;
    for (struct order *order = orders; order < orders + n; order++) {
        long at = hash(order->product, bits);
        while (catalogue[at].id && catalogue[at].id != order->product) at = (at + 1) & mask;
        if (catalogue[at].id) total += order->quantity * catalogue[at].price;
    }
    stop();
    answer("answer", total);
}
