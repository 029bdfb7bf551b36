/* The twin of quantiles.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit"), tolerance = parameter("tolerance");
    double *values = NEW(double, n), *quartiles = NEW(double, 3);
    for (long i = 0; i < n; i++) {
        long x = draw();
        values[i] = (x % 101 + x % 97) * unit;
    }
    start();
    double least = values[0], most = values[0];
    for (long i = 0; i < n; i++) {
        least = MIN(least, values[i]);
        most = MAX(most, values[i]);
    }
    for (int q = 1; q < 4; q++) {
        double low = least, high = most;
        while (high - low > tolerance * (most - least)) {
            double guess = (low + high) / 2;
            long below = 0;
            for (long i = 0; i < n; i++) below += values[i] <= guess;
            if (below < n * q / 4.0) low = guess;
            else high = guess;
        }
        quartiles[q - 1] = high;
    }
    stop();
    answer("answer", sum(quartiles, 3));
}
