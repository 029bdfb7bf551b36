/* The twin of bootstrap.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), replicas = parameter("replicas");
    double unit = parameter("unit");
    start();
    struct visit { double spent, minutes; } *visits = NEW(struct visit, n);
    double *ratios = NEW(double, replicas);
    for (long i = 0; i < n; i++) {
        long x = draw();
        visits[i] = (struct visit){x % 499 * unit, x % 60 + 1};
    }
    for (long r = 0; r < replicas; r++) {
        double spent = 0, minutes = 0;
        for (long i = 0; i < n; i++) {
            struct visit *visit = &visits[draw() % n];
            spent += visit->spent;
            minutes += visit->minutes;
        }
        ratios[r] = spent / minutes;
    }
    double mean = sum(ratios, replicas) / replicas, squares = 0;
    for (long r = 0; r < replicas; r++) squares += (ratios[r] - mean) * (ratios[r] - mean);
    stop();
    answer("answer", squares / (replicas - 1));
}
