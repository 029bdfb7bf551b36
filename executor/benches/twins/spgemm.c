/* The twin of spgemm.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    int *from = NEW(int, n + 1), *columns = NEW(int, 8 * n), count = 0;
    double *values = NEW(double, 8 * n);
    for (long i = 0; i < n; i++) {
        for (long left = draw() % 7 + 2, column = i; left > 0; left--) {
            long x = draw();
            columns[count] = column = (column + 1 + x % 20) % n;
            values[count++] = x % 31 * unit;
        }
        from[i + 1] = count;
    }
    start();
    double *scratch = NEW(double, n), *out_values = NEW(double, 64 * n);
    bool *used = NEW(bool, n);
    int *out_columns = NEW(int, 64 * n), made = 0;
    for (long row = 0; row < n; row++) {
        int begin = made;
        for (int i = from[row]; i < from[row + 1]; i++) {
            double weight = values[i];
            for (int j = from[columns[i]], end = from[columns[i] + 1]; j < end; j++) {
                int column = columns[j];
                if (!used[column]) {
                    used[column] = true;
                    out_columns[made++] = column;
                }
                scratch[column] += weight * values[j];
            }
        }
        for (int at = begin; at < made; at++) {
            int column = out_columns[at];
            out_values[at] = scratch[column];
            scratch[column] = 0;
            used[column] = false;
        }
    }
    stop();
    double total = 0;
    for (int at = 0; at < made; at++) total += out_columns[at] + out_values[at];
    answer("answer", total);
}
