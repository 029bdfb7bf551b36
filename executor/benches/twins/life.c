/* The twin of life.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    uint8_t *now = NEW(uint8_t, n * n), *next = NEW(uint8_t, n * n);
    for (long i = 0; i < n * n; i++) now[i] = next[i] = draw() % 3 == 0;
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 1; row < n - 1; row++) {
            for (long at = row * n + 1; at < row * n + n - 1; at++) {
                int around = now[at - n - 1] + now[at - n] + now[at - n + 1] + now[at - 1] +
                             now[at + 1] + now[at + n - 1] + now[at + n] + now[at + n + 1];
                next[at] = around == 3 || (around == 2 && now[at]);
            }
        }
        SWAP(uint8_t *, now, next);
    }
    stop();
    double total = 0;
    for (long i = 0; i < n * n; i++) total += now[i] * i;
    answer("answer", total);
}
