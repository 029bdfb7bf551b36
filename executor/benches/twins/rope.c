/* The twin of rope.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), steps = parameter("steps");
    double dt = parameter("dt");
    struct mass { double x, y, vx, vy; bool pinned; } *rope = NEW(struct mass, n);
    for (long i = 0; i < n; i++)
        rope[i] = (struct mass){i, draw() % 100 / 200.0, 0, 0, i == 0 || i == n - 1};
    start();
    for (long step = 0; step < steps; step++) {
        for (struct mass *m = rope, *next = m + 1; next < rope + n; m++, next++) {
            double dx = next->x - m->x, dy = next->y - m->y;
            double pull = (dx * dx + dy * dy - 0.9) * 20 * dt;
            m->vx += pull * dx;
            m->vy += pull * dy;
            next->vx -= pull * dx;
            next->vy -= pull * dy;
        }
        for (struct mass *m = rope; m < rope + n; m++) {
            if (m->pinned) continue;
            m->vx *= 0.999;
            m->vy = m->vy * 0.999 - 9.8 * dt;
            m->x += m->vx * dt;
            m->y += m->vy * dt;
        }
    }
    stop();
    double total = 0;
    for (struct mass *m = rope; m < rope + n; m++) total += m->vx * m->vx + m->y * m->y;
    answer("answer", total);
}
