/* The twin of spdense.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    int *from = NEW(int, n + 1), *columns = NEW(int, 16 * n), count = 0;
    double *value = NEW(double, 16 * n), *features = NEW(double, 4 * n);
    double *result = NEW(double, 4 * n);
    for (long row = 0; row < n; row++) {
        for (long column = draw() % (n / 4); column < n;) {
            long x = draw();
            columns[count] = column;
            value[count++] = x % 53 * unit;
            column += 1 + x % (n / 4);
        }
        from[row + 1] = count;
        for (int k = 0; k < 4; k++) features[row * 4 + k] = (row + k) % 11;
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        for (long row = 0; row < n; row++) {
            for (int at = from[row]; at < from[row + 1]; at++) {
                double weight = value[at], *source = features + 4L * columns[at];
                for (int k = 0; k < 4; k++) result[row * 4 + k] += weight * source[k];
            }
        }
    }
    stop();
    answer("answer", sum(result, 4 * n));
}
