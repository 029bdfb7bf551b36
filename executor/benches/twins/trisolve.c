/* The twin of trisolve.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes"), count = 0;
    double unit = parameter("unit");
    double *matrix = NEW(double, n * (n + 1) / 2), *given = NEW(double, n), *value = NEW(double, n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < row; column++) matrix[count++] = (draw() % 19 - 9) * unit;
        matrix[count++] = 10 * n;
        given[row] = row % 100 + 1;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long i = 0; i < n; i++) {
            double *row = matrix + i * (i + 1) / 2, known = 0;
            for (long j = 0; j < i; j++) known += row[j] * value[j];
            value[i] = (given[i] - known) / row[i];
        }
        for (long i = 0; i < n; i++) given[i] = value[i] * (10 * n);
    }
    stop();
    answer("answer", sum(value, n));
}
