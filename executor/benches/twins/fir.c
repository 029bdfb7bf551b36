/* The twin of fir.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), taps = parameter("taps"), passes = parameter("passes");
    double unit = parameter("unit");
    double *raw = NEW(double, n), *filtered = NEW(double, n), *weight = NEW(double, taps);
    for (long i = 0; i < n; i++) raw[i] = (draw() % 2001 - 1000) * unit;
    for (long i = 0; i < taps; i++) weight[i] = (i * 5 % 7 + 1) * unit;
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long i = 0; i < n - taps; i++) {
            double total = pass;
            for (long j = 0; j < taps; j++) total += raw[i + j] * weight[j];
            filtered[i] = total;
        }
    }
    stop();
    answer("answer", sum(filtered, n));
}
