/* The twin of mandelbrot.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), limit = parameter("limit");
    start();
    int *picture = NEW(int, n * n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            double cx = column * 3.0 / n - 2, cy = row * 2.5 / n - 1.25, x = 0, y = 0;
            int steps = 0;
            for (; steps < limit && x * x + y * y <= 4; steps++) {
                double next = x * x - y * y + cx;
                y = 2 * x * y + cy;
                x = next;
            }
            picture[row * n + column] = steps;
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < n * n; i++) total += picture[i];
    answer("answer", total);
}
