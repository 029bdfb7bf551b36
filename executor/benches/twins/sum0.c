/* The twin of sum0.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    start();
    double total = 0;
    for (long i = 0; i < n; i++) total += 1;
    stop();
    answer("total", total);
}
