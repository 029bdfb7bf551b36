/* The twin of pyramid.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes"), count = (4 * n * n - 1) / 3;
    double unit = parameter("unit");
    double *pixels = NEW(double, count);
    for (long i = 0; i < n * n; i++) pixels[i] = draw() % 256 * unit;
    start();
    for (long pass = 0; pass < passes; pass++) {
        double *fine = pixels;
        for (long side = n; side > 1; side /= 2) {
            double *coarse = fine + side * side;
            long half = side / 2;
            for (long row = 0; row < half; row++) {
                for (long column = 0; column < half; column++) {
                    double *block = fine + 2 * row * side + 2 * column;
                    coarse[row * half + column] =
                        (block[0] + block[1] + block[side] + block[side + 1]) / 4;
                }
            }
            fine = coarse;
        }
        for (long row = 0; row < n; row++) {
            double *line = pixels + row * n, *means = pixels + n * n * 5 / 4 + row / 4 * (n / 4);
            for (long column = 0; column < n; column++)
                line[column] += (means[column / 4] - line[column]) * 0.02;
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += pixels[i] * pixels[i];
    answer("answer", total);
}
