/* The twin of coins.aup. */
#include "twin.h"

int main(void) {
    long amount = parameter("amount"), coins = parameter("coins");
    start();
    uint32_t *ways = NEW(uint32_t, amount + 1);
    ways[0] = 1;
    for (long kind = 0; kind < coins; kind++) {
        long coin = kind * kind * 37 % 1999 + 5;
        for (long at = coin; at <= amount; at++)
            ways[at] = (ways[at] + ways[at - coin]) % 1000000007;
    }
    stop();
    answer("answer", ways[amount]);
}
