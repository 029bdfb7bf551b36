/* The twin of threshold.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), radius = parameter("radius"), stride = n + 1;
    double unit = parameter("unit");
    start();
    double *grey = NEW(double, n * n), *areas = NEW(double, stride * stride);
    bool *ink = NEW(bool, n * n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++)
            grey[row * n + column] = (draw() % 128 + (row + column) % 128) * unit;
    }
    for (long row = 0; row < n; row++) {
        double running = 0, *above = areas + row * stride + 1;
        for (long column = 0; column < n; column++) {
            running += grey[row * n + column];
            above[stride + column] = above[column] + running;
        }
    }
    for (long row = 0; row < n; row++) {
        long top = MAX(row - radius, 0), bottom = MIN(row + radius + 1, n);
        double *above = areas + top * stride, *below = areas + bottom * stride;
        for (long column = 0; column < n; column++) {
            long left = MAX(column - radius, 0), right = MIN(column + radius + 1, n);
            long at = row * n + column;
            double window = below[right] - below[left] - above[right] + above[left];
            ink[at] = grey[at] * ((bottom - top) * (right - left)) < window * 0.85;
        }
    }
    stop();
    double total = 0;
    for (long at = 0; at < n * n; at++) total += ink[at] ? at : 0;
    answer("answer", total);
}
