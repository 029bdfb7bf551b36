/* The twin of knapsack.aup. */
#include "twin.h"

int main(void) {
    long items = parameter("items"), capacity = parameter("capacity");
    start();
    int64_t *table = NEW(int64_t, capacity + 1);
    for (long item = 0; item < items; item++) {
        long weight = draw() % 1000 + 1, worth = draw() % 1000;
        for (long c = capacity; c >= weight; c--) {
            int64_t taken = table[c - weight] + worth;
            if (taken > table[c]) table[c] = taken;
        }
    }
    stop();
    answer("best", table[capacity]);
}
