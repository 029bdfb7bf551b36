/* The twin of conjugate.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), steps = parameter("steps"), count = 0;
    struct entry { int row, column; double value; } *entries = NEW(struct entry, 3 * n);
    double *diagonal = NEW(double, n), *xs = NEW(double, n), *residual = NEW(double, n);
    double *direction = NEW(double, n), *product = NEW(double, n);
    for (long i = 0; i < n; i++) {
        diagonal[i] = 0.01;
        residual[i] = i % 7 - 3;
    }
    for (long row = 1; row < n; row++) {
        for (int k = 0; k < 3; k++) {
            long x = draw(), column = row - 1 - x % MIN(row, 1000);
            double weight = x % 89 / 10.0 + 1;
            entries[count++] = (struct entry){row, column, -weight};
            diagonal[row] += weight;
            diagonal[column] += weight;
        }
    }
    start();
    double error = 0;
    memcpy(direction, residual, n * sizeof *direction);
    for (long i = 0; i < n; i++) error += residual[i] * residual[i];
    for (long step = 0; step < steps; step++) {
        for (long i = 0; i < n; i++) product[i] = diagonal[i] * direction[i];
        for (struct entry *e = entries; e < entries + count; e++) {
            product[e->row] += e->value * direction[e->column];
            product[e->column] += e->value * direction[e->row];
        }
        double curvature = 0, next = 0;
        for (long i = 0; i < n; i++) curvature += direction[i] * product[i];
        double alpha = error / curvature;
        for (long i = 0; i < n; i++) {
            xs[i] += alpha * direction[i];
            residual[i] -= alpha * product[i];
            next += residual[i] * residual[i];
        }
        if (next < 1e-24) break;
        double beta = next / error;
        for (long i = 0; i < n; i++) direction[i] = residual[i] + beta * direction[i];
        error = next;
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += xs[i] * xs[i];
    answer("answer", total);
}
