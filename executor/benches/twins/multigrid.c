/* The twin of multigrid.aup. */
#include <math.h>
#include "twin.h"

struct level { int side; double *u, *f, *r; };

static double around(const double *u, int p, int n) {
    return u[p - 1] + u[p + 1] + u[p - n] + u[p + n];
}

static double row(const double *r, int p) {
    return r[p - 1] + 2 * r[p] + r[p + 1];
}

static void smooth(struct level *level) {
    int n = level->side;
    double *u = level->u, *f = level->f;
    for (int i = 1; i < n - 1; i++) {
        for (int j = 1; j < n - 1; j++) u[i * n + j] = (f[i * n + j] + around(u, i * n + j, n)) / 4;
    }
}

static void cycle(struct level *fine) {
    int n = fine->side;
    double *u = fine->u, *f = fine->f, *r = fine->r;
    if (n == 3) {
        u[4] = f[4] / 4;
        return;
    }
    struct level *coarse = fine - 1;
    int m = coarse->side;
    smooth(fine);
    for (int i = 1; i < n - 1; i++) {
        for (int j = 1; j < n - 1; j++) {
            int p = i * n + j;
            r[p] = f[p] + around(u, p, n) - 4 * u[p];
        }
    }
    for (int i = 1; i < m - 1; i++) {
        for (int j = 1; j < m - 1; j++) {
            int p = 2 * i * n + 2 * j;
            coarse->f[i * m + j] = (row(r, p - n) + 2 * row(r, p) + row(r, p + n)) / 4;
            coarse->u[i * m + j] = 0;
        }
    }
    cycle(coarse);
    for (int i = 1; i < n - 1; i++) {
        double *above = coarse->u + i / 2 * m, *below = coarse->u + (i + 1) / 2 * m;
        for (int j = 1; j < n - 1; j++) {
            int left = j / 2, right = (j + 1) / 2;
            u[i * n + j] += (above[left] + above[right] + below[left] + below[right]) / 4;
        }
    }
    smooth(fine);
}

int main(void) {
    int depth = parameter("depth"), cycles = parameter("cycles");
    struct level *levels = NEW(struct level, depth), *finest = levels + depth - 1;
    for (int l = 0; l < depth; l++) {
        int n = (2 << l) + 1;
        levels[l] = (struct level){n, NEW(double, n * n), NEW(double, n * n), NEW(double, n * n)};
    }
    for (int p = 0; p < finest->side * finest->side; p++) finest->f[p] = draw() % 2001 / 1000.0 - 1;
    start();
    for (int c = 0; c < cycles; c++) cycle(finest);
    stop();
    double total = 0;
    for (int l = 0; l < depth; l++) {
        for (int p = 0; p < levels[l].side * levels[l].side; p++) total += fabs(levels[l].u[p]);
    }
    answer("answer", total);
}
