/* The twin of descent.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit"), weights[8] = {0};
    start();
    double *features = NEW(double, 8 * n), *targets = NEW(double, n);
    for (long i = 0; i < n; i++) {
        double target = 0;
        long x = 0;
        for (int j = 0; j < 8; j++) {
            x = draw();
            features[i * 8 + j] = (x % 21 - 10) * unit;
            target += features[i * 8 + j] * (j + 1);
        }
        targets[i] = target + x % 5;
    }
    for (long pass = 0; pass < passes; pass++) {
        double gradient[8] = {0};
        for (long i = 0; i < n; i++) {
            double *row = features + i * 8, guess = 0;
            for (int j = 0; j < 8; j++) guess += weights[j] * row[j];
            double error = guess - targets[i];
            for (int j = 0; j < 8; j++) gradient[j] += error * row[j];
        }
        for (int j = 0; j < 8; j++) weights[j] -= 0.002 * gradient[j] / n;
    }
    volatile double total = sum(weights, 8);
    stop();
    answer("answer", total);
}
