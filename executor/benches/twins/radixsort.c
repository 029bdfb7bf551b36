/* The twin of radixsort.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    uint32_t *keys = NEW(uint32_t, n), *dealt = NEW(uint32_t, n);
    for (long i = 0; i < n; i++) keys[i] = draw() % 16777216;
    start();
    for (int shift = 0; shift < 24; shift += 8) {
        long next[256] = {0}, before = 0;
        for (long i = 0; i < n; i++) next[keys[i] >> shift & 255]++;
        for (int digit = 0; digit < 256; digit++) {
            long size = next[digit];
            next[digit] = before;
            before += size;
        }
        for (long i = 0; i < n; i++) dealt[next[keys[i] >> shift & 255]++] = keys[i];
        SWAP(uint32_t *, keys, dealt);
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += keys[i] * (i % 11);
    answer("answer", total);
}
