/* The twin of covariance.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    double *table = NEW(double, n * 6), *matrix = NEW(double, 36);
    for (long i = 0; i < n * 6; i++) table[i] = (draw() % 200 + i % 6 * 10) * unit;
    start();
    double means[6] = {0};
    for (long i = 0; i < n; i++) {
        for (int j = 0; j < 6; j++) means[j] += table[i * 6 + j];
    }
    for (int j = 0; j < 6; j++) means[j] /= n;
    for (long i = 0; i < n; i++) {
        for (int j = 0; j < 6; j++) {
            double off = table[i * 6 + j] - means[j];
            for (int k = 0; k <= j; k++) matrix[j * 6 + k] += off * (table[i * 6 + k] - means[k]);
        }
    }
    for (int i = 0; i < 36; i++) matrix[i] /= n - 1;
    stop();
    answer("answer", sum(matrix, 36));
}
