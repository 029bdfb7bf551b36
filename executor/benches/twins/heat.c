/* The twin of heat.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double *now = NEW(double, n * n), *next = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) now[i] = next[i] = draw() % 1000 / 10.0;
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 1; row < n - 1; row++) {
            for (long at = row * n + 1; at < row * n + n - 1; at++)
                next[at] = (now[at - 1] + now[at + 1] + now[at - n] + now[at + n]) / 4;
        }
        SWAP(double *, now, next);
    }
    stop();
    answer("answer", sum(now, n * n));
}
