/* The twin of matvec.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *matrix = NEW(double, n * n), *vector = NEW(double, n), *product = NEW(double, n);
    for (long i = 0; i < n * n; i++) matrix[i] = draw() % 100 * unit;
    for (long i = 0; i < n; i++) vector[i] = i % 10;
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 0; row < n; row++) {
            double dot = 0;
            for (long column = 0; column < n; column++)
                dot += matrix[row * n + column] * vector[column];
            product[row] += dot;
        }
        for (long i = 0; i < n; i++) vector[i] = 10 - vector[i];
    }
    stop();
    answer("answer", sum(product, n));
}
