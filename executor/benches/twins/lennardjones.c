/* The twin of lennardjones.aup. */
#include "twin.h"

#define NEAR 18
#define DT 0.005

struct atom { double x, y, z, vx, vy, vz; };

static double nearest(double d, double box) {
    return d > box / 2 ? d - box : d < -box / 2 ? d + box : d;
}

int main(void) {
    int n = parameter("side"), steps = parameter("steps"), count = n * n * n;
    double width = n * 1.1;
    struct atom *atoms = NEW(struct atom, count);
    int *neighbours = NEW(int, count * NEAR), *next = neighbours;
    for (int at = 0; at < count; at++) {
        int i = at / n / n, j = at / n % n, k = at % n;
        long seed = draw();
        atoms[at].x = i * 1.1 + seed % 101 / 1000.0;
        atoms[at].y = j * 1.1 + seed % 103 / 1000.0;
        atoms[at].z = k * 1.1 + seed % 107 / 1000.0;
        for (int a = -1; a < 2; a++) {
            for (int b = -1; b < 2; b++) {
                for (int c = -1; c < 2; c++) {
                    int apart = abs(a) + abs(b) + abs(c);
                    if (apart == 1 || apart == 2)
                        *next++ = ((i + a + n) % n * n + (j + b + n) % n) * n + (k + c + n) % n;
                }
            }
        }
    }
    start();
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < count; i++) {
            struct atom *atom = &atoms[i];
            double fx = 0, fy = 0, fz = 0;
            for (int k = 0; k < NEAR; k++) {
                struct atom *other = &atoms[neighbours[i * NEAR + k]];
                double dx = nearest(atom->x - other->x, width);
                double dy = nearest(atom->y - other->y, width);
                double dz = nearest(atom->z - other->z, width);
                double inverse2 = 1 / (dx * dx + dy * dy + dz * dz);
                double inverse6 = inverse2 * inverse2 * inverse2;
                double force = inverse2 * inverse6 * (48 * inverse6 - 24);
                fx += dx * force;
                fy += dy * force;
                fz += dz * force;
            }
            atom->vx += fx * DT;
            atom->vy += fy * DT;
            atom->vz += fz * DT;
        }
        for (struct atom *atom = atoms; atom < atoms + count; atom++) {
            atom->x += atom->vx * DT;
            atom->y += atom->vy * DT;
            atom->z += atom->vz * DT;
        }
    }
    stop();
    double energy = 0;
    for (struct atom *a = atoms; a < atoms + count; a++) energy += a->vx * a->vx + a->vy * a->vy + a->vz * a->vz;
    answer("answer", energy / 2);
}
