/* The twin of sobel.aup. */
#include "twin.h"

int main(void) {
    long w = parameter("width"), h = parameter("height");
    double unit = parameter("unit"), level = parameter("level");
    double *light = NEW(double, w * h), *strength = NEW(double, w * h);
    bool *edge = NEW(bool, w * h);
    for (long i = 0; i < w * h; i++) {
        light[i] = draw() % 256 * unit;
        strength[i] = 0;
        edge[i] = false;
    }
    start();
    for (long y = 1; y < h - 1; y++) {
        for (long at = y * w + 1; at < y * w + w - 1; at++) {
            const double *here = light + at, *up = here - w, *down = here + w;
            double gx = up[1] + 2 * here[1] + down[1] - (up[-1] + 2 * here[-1] + down[-1]);
            double gy = down[-1] + 2 * down[0] + down[1] - (up[-1] + 2 * up[0] + up[1]);
            strength[at] = MAX(gx, -gx) + MAX(gy, -gy);
            edge[at] = strength[at] > level;
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < w * h; i++) total += edge[i] ? strength[i] : 0;
    answer("answer", total);
}
