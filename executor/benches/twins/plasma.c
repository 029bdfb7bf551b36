/* The twin of plasma.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), size = parameter("cells"), steps = parameter("steps");
    start();
    struct particle { double place, speed; } *particles = NEW(struct particle, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        particles[i] = (struct particle){x / 2147483647.0 * size, (x % 201 - 100) / 200.0};
    }
    double *charge = NEW(double, size), *fields = NEW(double, size);
    for (long step = 0; step < steps; step++) {
        for (long i = 0; i < size; i++) charge[i] = (double)-n / size;
        for (struct particle *p = particles; p < particles + n; p++) {
            long at = p->place;
            double share = p->place - at;
            if (at == size) at = 0;
            charge[at] += 1 - share;
            charge[at + 1 < size ? at + 1 : 0] += share;
        }
        double field = 0;
        for (long i = 0; i < size; i++) fields[i] = field += charge[i];
        for (struct particle *p = particles; p < particles + n; p++) {
            long at = p->place;
            double speed = p->speed + 0.0001 * fields[at < size ? at : 0];
            speed = MAX(speed, -1);
            p->speed = MIN(speed, 1);
            double place = p->place + p->speed;
            p->place = place < 0 ? place + size : place >= size ? place - size : place;
        }
    }
    stop();
    double total = 0;
    for (struct particle *p = particles; p < particles + n; p++)
        total += p->place + p->speed * p->speed;
    answer("answer", total);
}
