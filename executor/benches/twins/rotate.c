/* The twin of rotate.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double cosine = parameter("cosine"), sine = parameter("sine");
    double *image = NEW(double, n * n), *turned = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) {
        image[i] = draw() % 256;
        turned[i] = 255;
    }
    start();
    double centre = (n - 1) / 2.0;
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            double x = centre + (column - centre) * cosine - (row - centre) * sine;
            double y = centre + (column - centre) * sine + (row - centre) * cosine;
            if (x < 0 || x >= n - 1 || y < 0 || y >= n - 1) continue;
            long left = x, up = y, at = up * n + left;
            double dx = x - left, dy = y - up;
            double top = image[at] * (1 - dx) + image[at + 1] * dx;
            double bottom = image[at + n] * (1 - dx) + image[at + n + 1] * dx;
            turned[row * n + column] = top * (1 - dy) + bottom * dy;
        }
    }
    stop();
    answer("answer", sum(turned, n * n));
}
