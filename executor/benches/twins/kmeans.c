/* The twin of kmeans.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), k = parameter("k"), passes = parameter("passes");
    double unit = parameter("unit");
    struct point { double x, y; } *points = NEW(struct point, n);
    struct centre { double x, y, sum_x, sum_y; long members; } *centres = NEW(struct centre, k);
    for (long i = 0; i < n; i++) {
        long x = draw();
        points[i] = (struct point){x % 1009 * unit, x % 997 * unit};
    }
    for (long i = 0; i < k; i++) centres[i] = (struct centre){.x = points[i].x, .y = points[i].y};
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (struct point *p = points; p < points + n; p++) {
            struct centre *nearest = centres;
            double least = 1e300;
            for (struct centre *c = centres; c < centres + k; c++) {
                double dx = p->x - c->x, dy = p->y - c->y, distance = dx * dx + dy * dy;
                if (distance < least) {
                    least = distance;
                    nearest = c;
                }
            }
            nearest->sum_x += p->x;
            nearest->sum_y += p->y;
            nearest->members++;
        }
        for (struct centre *c = centres; c < centres + k; c++) {
            if (c->members > 0)
                *c = (struct centre){.x = c->sum_x / c->members, .y = c->sum_y / c->members};
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < k; i++) total += centres[i].x + centres[i].y;
    answer("answer", total);
}
