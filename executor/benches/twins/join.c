/* The twin of join.aup. */
#include "twin.h"

int main(void) {
    long customers = parameter("customers"), orders = parameter("orders");
    start();
    int bits = table_bits(customers);
    long mask = (1L << bits) - 1, sales[16] = {0};
    struct customer { uint32_t id, region; };
    struct customer *list = NEW(struct customer, customers);
    struct customer *by_id = NEW(struct customer, mask + 1);
    for (long i = 0; i < customers; i++) {
        list[i] = (struct customer){draw(), i % 16};
        long at = hash(list[i].id, bits);
        while (by_id[at].id) at = (at + 1) & mask;
        by_id[at] = list[i];
    }
    for (long order = 0; order < orders; order++) {
        uint32_t x = draw(), id = list[x % (uint32_t)customers].id;
        long at = hash(id, bits);
        while (by_id[at].id != id) at = (at + 1) & mask;
        sales[by_id[at].region] += x % 1000;
    }
    long top = 0, total = 0;
    for (int region = 0; region < 16; region++) {
        top = MAX(top, sales[region]);
        total += sales[region];
    }
    stop();
    answer("top", top);
    answer("total", total);
}
