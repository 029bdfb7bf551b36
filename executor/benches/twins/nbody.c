/* The twin of nbody.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    struct body { double x, y, vx, vy, mass; } *bodies = NEW(struct body, n), *end = bodies + n;
    for (long i = 0; i < n; i++) {
        long x = draw();
        bodies[i] = (struct body){.x = x % 1009 / 10.0, .y = x % 997 / 10.0, .mass = x % 9 + 1};
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (struct body *body = bodies; body < end; body++) {
            double ax = 0, ay = 0;
            for (struct body *other = bodies; other < end; other++) {
                double dx = other->x - body->x, dy = other->y - body->y;
                double pull = other->mass / (dx * dx + dy * dy + 0.01);
                ax += dx * pull;
                ay += dy * pull;
            }
            body->vx += ax * 0.01;
            body->vy += ay * 0.01;
        }
        for (struct body *body = bodies; body < end; body++) {
            body->x += body->vx * 0.01;
            body->y += body->vy * 0.01;
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += bodies[i].x;
    answer("answer", total);
}
