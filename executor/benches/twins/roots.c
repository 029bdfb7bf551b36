/* The twin of roots.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    double total = 0;
    long steps = 0;
    for (long i = 1; i <= n; i++) {
        double r = i;
        for (int attempt = 0; attempt < 64; attempt++) {
            double next = (r + i / r) / 2;
            if (next >= r) break;
            r = next;
            steps++;
        }
        total += r;
    }
    stop();
    answer("total", total);
    answer("steps", steps);
}
