/* The twin of boids.aup. */
#include <math.h>
#include "twin.h"

#define SIGHT 50
#define ROOM 12

struct bird { double x, y, vx, vy, ax, ay; };

static double inward(double p, double world) {
    return p < 30 ? 0.3 : p > world - 30 ? -0.3 : 0;
}

int main(void) {
    int n = parameter("n"), world = parameter("size"), frames = parameter("frames");
    struct bird *birds = NEW(struct bird, n);
    for (int i = 0; i < n; i++) {
        long x = draw() % world, seed = draw();
        birds[i] = (struct bird){x, seed % world, seed % 61 / 10.0 - 3, seed % 59 / 10.0 - 2.95, 0, 0};
    }
    start();
    for (int frame = 0; frame < frames; frame++) {
        for (struct bird *bird = birds; bird < birds + n; bird++) {
            int seen = 0;
            double cx = 0, cy = 0, vx = 0, vy = 0;
            bird->ax = inward(bird->x, world);
            bird->ay = inward(bird->y, world);
            for (struct bird *other = birds; other < birds + n; other++) {
                if (other == bird) continue;
                double dx = other->x - bird->x, dy = other->y - bird->y, apart = dx * dx + dy * dy;
                if (apart < ROOM * ROOM) {
                    bird->ax -= 0.05 * dx;
                    bird->ay -= 0.05 * dy;
                } else if (apart < SIGHT * SIGHT) {
                    seen++;
                    cx += dx;
                    cy += dy;
                    vx += other->vx;
                    vy += other->vy;
                }
            }
            if (seen > 0) {
                bird->ax = bird->ax + 0.005 * cx / seen + 0.05 * (vx / seen - bird->vx);
                bird->ay = bird->ay + 0.005 * cy / seen + 0.05 * (vy / seen - bird->vy);
            }
        }
        for (struct bird *bird = birds; bird < birds + n; bird++) {
            double vx = bird->vx + bird->ax, vy = bird->vy + bird->ay, speed = sqrt(vx * vx + vy * vy);
            double scale = speed > 0 ? MIN(MAX(speed, 2), 5) / speed : 1;
            bird->vx = vx * scale;
            bird->vy = vy * scale;
            bird->x += bird->vx;
            bird->y += bird->vy;
        }
    }
    stop();
    double total = 0;
    for (int i = 0; i < n; i++) total += birds[i].x + birds[i].y;
    answer("answer", total);
}
