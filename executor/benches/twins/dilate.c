/* The twin of dilate.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    double *light = NEW(double, n * n), *grown = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) grown[i] = light[i] = draw() % 256 * unit;
    start();
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            double brightest = 0;
            for (int dy = -1; dy < 2; dy++) {
                const double *line = light + MIN(MAX(row + dy, 0), n - 1) * n;
                for (int dx = -1; dx < 2; dx++)
                    brightest = MAX(brightest, line[MIN(MAX(column + dx, 0), n - 1)]);
            }
            grown[row * n + column] = brightest;
        }
    }
    stop();
    answer("answer", sum(grown, n * n));
}
