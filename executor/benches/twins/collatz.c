/* The twin of collatz.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    long longest = 0, best = 0;
    for (long from = 1; from < n; from++) {
        long steps = 0;
        for (uint64_t at = from; at != 1; steps++) at = at % 2 == 0 ? at / 2 : 3 * at + 1;
        if (steps > longest) {
            longest = steps;
            best = from;
        }
    }
    stop();
    answer("answer", best);
}
