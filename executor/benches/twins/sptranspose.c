/* The twin of sptranspose.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = 0;
    double unit = parameter("unit"), total = 0;
    start();
    struct entry { int row, column; double value; } *entries = NEW(struct entry, 10 * n);
    for (long row = 0; row < n; row++) {
        for (long left = 2 + draw() % 9; left > 0; left--) {
            long x = draw();
            entries[count++] = (struct entry){row, x % n, (x % 19 + 1) * unit};
        }
    }
    int *begin = NEW(int, n + 1), *end = NEW(int, n), *rows = NEW(int, count);
    double *values = NEW(double, count);
    for (long i = 0; i < count; i++) begin[entries[i].column + 1]++;
    for (long column = 0; column < n; column++) {
        end[column] = begin[column];
        begin[column + 1] += begin[column];
    }
    for (long i = 0; i < count; i++) {
        int at = end[entries[i].column]++;
        rows[at] = entries[i].row;
        values[at] = entries[i].value;
    }
    for (long column = 0; column < n; column++) {
        int size = end[column] - begin[column];
        if (!size) continue;
        double moment = 0;
        for (int at = begin[column]; at < end[column]; at++) moment += rows[at] * values[at];
        total += moment / size;
    }
    stop();
    answer("answer", total);
}
