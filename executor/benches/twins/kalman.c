/* The twin of kalman.aup. */
#include <math.h>
#include "twin.h"

struct reading { int gauge; double time, value, smoothed; };
struct gauge { double time, level, trend, p00, p01, p11; };

int main(void) {
    long n = parameter("n");
    int sites = parameter("sites");
    double noise = parameter("noise"), drift = parameter("drift");
    struct reading *readings = NEW(struct reading, n);
    struct gauge *gauges = NEW(struct gauge, sites);
    for (int i = 0; i < sites; i++) gauges[i] = (struct gauge){.level = 50, .p00 = 100, .p11 = 1};
    for (long i = 0; i < n; i++) {
        int gauge = draw() % sites;
        long x = draw();
        double time = (double)i / sites, level = 40 + gauge % 10 + fabs(fmod(time, 400) - 200) / 20;
        readings[i] = (struct reading){gauge, time, level + (x % 201 - 100) / 100.0 + (x % 53 == 0 ? 30 : 0), 0};
    }
    start();
    long rejected = 0;
    for (struct reading *reading = readings; reading < readings + n; reading++) {
        struct gauge *g = &gauges[reading->gauge];
        double dt = reading->time - g->time;
        g->time = reading->time;
        g->level += g->trend * dt;
        g->p00 += dt * (2 * g->p01 + dt * g->p11);
        g->p01 += dt * g->p11;
        g->p11 += dt * drift;
        double surprise = reading->value - g->level, variance = g->p00 + noise;
        if (fabs(surprise) > 4 * sqrt(variance)) {
            rejected++;
            g->p00 *= 4;
        } else {
            double k0 = g->p00 / variance, k1 = g->p01 / variance;
            g->level += k0 * surprise;
            g->trend += k1 * surprise;
            g->p11 -= k1 * g->p01;
            g->p01 *= 1 - k0;
            g->p00 *= 1 - k0;
        }
        reading->smoothed = g->level;
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += readings[i].smoothed;
    answer("rejected", rejected);
    answer("answer", total);
}
