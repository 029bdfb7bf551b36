/* The twin of adi.aup. */
#include "twin.h"

#define RATE 0.8

int main(void) {
    long n = parameter("n"), steps = parameter("steps");
    double *whole = NEW(double, n * n), *half = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) whole[i] = half[i] = draw() % 1000 / 100.0;
    start();
    double *p = NEW(double, n), *q = NEW(double, n);
    for (long step = 0; step < steps; step++) {
        for (long column = 1; column < n - 1; column++) {
            q[0] = half[column];
            for (long row = 1; row < n - 1; row++) {
                long at = row * n + column;
                double given = RATE * (whole[at - 1] + whole[at + 1]) + (1 - 2 * RATE) * whole[at];
                double pivot = 1 + 2 * RATE - RATE * p[row - 1];
                p[row] = RATE / pivot;
                q[row] = (given + RATE * q[row - 1]) / pivot;
            }
            for (long row = n - 2; row >= 1; row--)
                half[row * n + column] = p[row] * half[(row + 1) * n + column] + q[row];
        }
        for (long row = 1; row < n - 1; row++) {
            q[0] = whole[row * n];
            for (long column = 1; column < n - 1; column++) {
                long at = row * n + column;
                double given = RATE * (half[at - n] + half[at + n]) + (1 - 2 * RATE) * half[at];
                double pivot = 1 + 2 * RATE - RATE * p[column - 1];
                p[column] = RATE / pivot;
                q[column] = (given + RATE * q[column - 1]) / pivot;
            }
            for (long column = n - 2; column >= 1; column--)
                whole[row * n + column] = p[column] * whole[row * n + column + 1] + q[column];
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < n * n; i++) total += whole[i] * whole[i];
    answer("answer", total);
}
