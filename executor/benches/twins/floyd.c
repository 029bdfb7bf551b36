/* The twin of floyd.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    double *length = NEW(double, n * n);
    for (long i = 0; i < n * n; i++) length[i] = (draw() % 1000 + 1) * unit;
    start();
    for (long k = 0; k < n; k++) {
        for (long i = 0; i < n; i++) {
            double to_k = length[i * n + k];
            for (long j = 0; j < n; j++) {
                double through = to_k + length[k * n + j];
                if (through < length[i * n + j]) length[i * n + j] = through;
            }
        }
    }
    stop();
    answer("answer", sum(length, n * n));
}
