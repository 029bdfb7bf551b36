/* The twin of geofence.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = 0;
    double unit = parameter("unit");
    start();
    struct point { double x, y; } fence[] = {
        {100, 200}, {500, 350}, {850, 100}, {900, 700}, {550, 600}, {400, 900}, {150, 650},
    };
    int corners = sizeof fence / sizeof *fence;
    for (int i = 0; i < corners; i++) fence[i].x *= unit, fence[i].y *= unit;
    struct point *points = NEW(struct point, n), *inside = NEW(struct point, n);
    for (long i = 0; i < n; i++) {
        long seed = draw();
        points[i] = (struct point){seed % 1000 * unit, seed / 1000 % 1000 * unit};
    }
    struct point low = fence[0], high = fence[0];
    for (int i = 1; i < corners; i++) {
        low = (struct point){MIN(low.x, fence[i].x), MIN(low.y, fence[i].y)};
        high = (struct point){MAX(high.x, fence[i].x), MAX(high.y, fence[i].y)};
    }
    for (long i = 0; i < n; i++) {
        struct point p = points[i], a = fence[corners - 1];
        if (p.x < low.x || p.x > high.x || p.y < low.y || p.y > high.y) continue;
        bool odd = false;
        for (int k = 0; k < corners; k++) {
            struct point b = fence[k];
            if ((a.y > p.y) != (b.y > p.y) && p.x < (b.x - a.x) * (p.y - a.y) / (b.y - a.y) + a.x)
                odd = !odd;
            a = b;
        }
        if (odd) inside[count++] = p;
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += inside[i].x + 2 * inside[i].y;
    answer("answer", total);
}
