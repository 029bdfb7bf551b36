/* The twin of select.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    struct reading { int sensor; double value; } *readings = NEW(struct reading, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        readings[i] = (struct reading){x % 499, x % 1000 * unit};
    }
    start();
    struct reading *alarms = NEW(struct reading, n);
    long count = 0;
    for (struct reading *r = readings; r < readings + n; r++) {
        if (r->value > 700 * unit) alarms[count++] = (struct reading){r->sensor, r->value * 2 + 32};
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += alarms[i].sensor + alarms[i].value;
    answer("answer", total);
}
