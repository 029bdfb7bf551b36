/* The twin of montecarlo.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    long inside = 0;
    for (long i = 0; i < n; i++) {
        double across = draw() / 2147483647.0, up = draw() / 2147483647.0;
        inside += across * across + up * up <= 1;
    }
    stop();
    answer("answer", 4.0 * inside / n);
}
