/* The twin of blockmul.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *left = NEW(double, n * 9), *right = NEW(double, n * 9), *product = NEW(double, n * 9);
    for (long i = 0; i < n * 9; i++) {
        long x = draw();
        left[i] = x % 19 * unit;
        right[i] = x % 23;
        product[i] = 1;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long base = 0; base < n * 9; base += 9) {
            for (int i = 0; i < 3; i++) {
                for (int j = 0; j < 3; j++) {
                    double dot = 0;
                    for (int k = 0; k < 3; k++)
                        dot += left[base + i * 3 + k] * right[base + k * 3 + j];
                    product[base + i * 3 + j] += dot;
                }
            }
        }
    }
    stop();
    answer("answer", sum(product, n * 9));
}
