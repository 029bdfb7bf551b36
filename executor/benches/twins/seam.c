/* The twin of seam.aup. */
#include "twin.h"

int main(void) {
    long w = parameter("width"), h = parameter("height");
    double unit = parameter("unit");
    double *energy = NEW(double, w * h), *cost = NEW(double, w * h);
    for (long i = 0; i < w * h; i++) cost[i] = energy[i] = draw() % 256 * unit;
    start();
    memcpy(cost, energy, w * sizeof *cost);
    for (long row = 1; row < h; row++) {
        const double *above = cost + (row - 1) * w;
        for (long column = 0; column < w; column++) {
            double best = above[column];
            if (column > 0) best = MIN(best, above[column - 1]);
            if (column < w - 1) best = MIN(best, above[column + 1]);
            cost[row * w + column] = energy[row * w + column] + best;
        }
    }
    double cheapest = cost[(h - 1) * w];
    for (long at = (h - 1) * w; at < h * w; at++) cheapest = MIN(cheapest, cost[at]);
    stop();
    answer("answer", cheapest);
}
