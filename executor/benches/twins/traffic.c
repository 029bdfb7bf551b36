/* The twin of traffic.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), steps = parameter("steps");
    int *at = NEW(int, n), *speed = NEW(int, n), road = 0;
    uint32_t *seed = NEW(uint32_t, n);
    for (long i = 0; i < n; i++) {
        seed[i] = draw();
        at[i] = road;
        road += 1 + seed[i] % 12;
    }
    start();
    for (long step = 0; step < steps; step++) {
        for (long i = 0; i < n; i++) {
            int gap = at[i == n - 1 ? 0 : i + 1] - at[i] - 1;
            if (gap < 0) gap += road;
            int wanted = MIN(MIN(speed[i] + 1, 5), gap);
            seed[i] = seed[i] * 16807UL % 2147483647;
            speed[i] = wanted - (wanted > 0 && seed[i] % 100 < 25);
        }
        for (long i = 0; i < n; i++) {
            at[i] += speed[i];
            if (at[i] >= road) at[i] -= road;
        }
    }
    stop();
    long total = 0;
    for (long i = 0; i < n; i++) total += at[i] + speed[i];
    answer("answer", total);
}
