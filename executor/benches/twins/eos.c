/* The twin of eos.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double *u = NEW(double, n + 6), *density = NEW(double, n + 6);
    double *volume = NEW(double, n + 6), *pressure = NEW(double, n + 6);
    for (long i = 0; i < n + 6; i++) {
        long x = draw();
        u[i] = x % 1000 / 1000.0;
        density[i] = x % 997 / 500.0;
        volume[i] = x % 991 / 250.0;
        pressure[i] = 0;
    }
    start();
    double q = 0.25, r = 0.6;
    for (long pass = 0; pass < passes; pass++) {
        double t = 0.1 + (double)pass / passes;
        for (long k = 0; k < n; k++) {
            double near = u[k + 3] + r * (u[k + 2] + r * u[k + 1]);
            double far = u[k + 6] + q * (u[k + 5] + q * u[k + 4]);
            double p = u[k] + r * (density[k] + r * volume[k]) + t * (near + t * far);
            pressure[k] = (pressure[k] + p) / 2;
        }
    }
    stop();
    answer("answer", sum(pressure, n + 6));
}
