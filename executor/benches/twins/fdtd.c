/* The twin of fdtd.aup. */
#include "twin.h"

int main(void) {
    int n = parameter("n"), steps = parameter("steps");
    double *ex = NEW(double, n * n), *ey = NEW(double, n * n), *hz = NEW(double, n * n);
    for (int i = 0; i < n * n; i++) hz[i] = draw() % 1000 / 1000.0;
    start();
    for (int t = 0; t < steps; t++) {
        for (int j = 0; j < n; j++) ey[j] = abs(t % 20 - 10) / 10.0;
        for (int i = 1; i < n; i++) {
            for (int j = 0; j < n; j++) ey[i * n + j] -= 0.5 * (hz[i * n + j] - hz[(i - 1) * n + j]);
        }
        for (int i = 0; i < n; i++) {
            for (int j = 1; j < n; j++) ex[i * n + j] -= 0.5 * (hz[i * n + j] - hz[i * n + j - 1]);
        }
        for (int i = 0; i < n - 1; i++) {
            for (int j = 0; j < n - 1; j++) {
                int at = i * n + j;
                hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + n] - ey[at]);
            }
        }
    }
    stop();
    double energy = 0;
    for (int i = 0; i < n * n; i++) energy += ex[i] * ex[i] + ey[i] * ey[i] + hz[i] * hz[i];
    answer("answer", energy);
}
