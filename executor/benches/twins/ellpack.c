/* The twin of ellpack.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit"), eigenvalue = 0;
    int *columns = NEW(int, 5 * n);
    double *values = NEW(double, 5 * n), *now = NEW(double, n), *next = NEW(double, n);
    for (long row = 0; row < n; row++) {
        now[row] = 1;
        next[row] = 1;
        for (long at = row * 5; at < row * 5 + 5; at++) {
            long x = draw();
            columns[at] = (row + x % 2001 - 1000 + n) % n;
            values[at] = (x % 10 + 1) * unit;
        }
    }
    start();
    for (long pass = 0; pass < passes; pass++) {
        double largest = 0;
        for (long row = 0; row < n; row++) {
            double total = 0;
            for (int k = 0; k < 5; k++) total += values[row * 5 + k] * now[columns[row * 5 + k]];
            next[row] = total;
            largest = MAX(largest, total);
        }
        for (long row = 0; row < n; row++) now[row] = next[row] / largest;
        eigenvalue = largest;
    }
    stop();
    answer("eigenvalue", eigenvalue);
    answer("answer", sum(now, n));
}
