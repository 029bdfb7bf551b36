/* The twin of sigmaclip.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = 0, count = 0, dropped;
    double unit = parameter("unit"), mean;
    start();
    double *values = NEW(double, n);
    bool *kept = NEW(bool, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        values[i] = (x % 101 + (x % 16 == 0 ? x % 4999 : 0)) * unit;
        kept[i] = true;
    }
    do {
        passes++;
        long left = 0;
        double total = 0, squares = 0;
        for (long i = 0; i < n; i++) {
            if (!kept[i]) continue;
            left++;
            total += values[i];
        }
        mean = total / left;
        for (long i = 0; i < n; i++) {
            if (kept[i]) squares += (values[i] - mean) * (values[i] - mean);
        }
        double bound = 9 * (squares / left);
        dropped = 0;
        for (long i = 0; i < n; i++) {
            if (kept[i] && (values[i] - mean) * (values[i] - mean) > bound) {
                kept[i] = false;
                dropped++;
            }
        }
    } while (dropped);
    struct clean { long index; double offset; } *clean = NEW(struct clean, n);
    for (long i = 0; i < n; i++) {
        if (kept[i]) clean[count++] = (struct clean){i, values[i] - mean};
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += clean[i].index + clean[i].offset * clean[i].offset;
    answer("passes", passes);
    answer("answer", total);
}
