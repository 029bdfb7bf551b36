/* The twin of bandjoin.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), alarms = parameter("alarms");
    double unit = parameter("unit");
    int *times = NEW(int, n), *raised = NEW(int, alarms), now = 0;
    double *level = NEW(double, n), *above = NEW(double, alarms);
    for (long i = 0; i < n; i++) {
        long x = draw();
        times[i] = now += 1 + x % 15;
        level[i] = x % 101 * unit;
    }
    for (long i = 0; i < alarms; i++) {
        long x = draw();
        raised[i] = x % now;
        above[i] = (x % 31 + 70) * unit;
    }
    start();
    struct pair { long alarm; double excess; } *pairs = NEW(struct pair, 120 * alarms);
    long count = 0;
    for (long i = 0; i < alarms; i++) {
        long low = 0, high = n;
        while (low < high) {
            long middle = (low + high) / 2;
            if (times[middle] < raised[i] - 60) low = middle + 1;
            else high = middle;
        }
        for (long at = low; at < n && times[at] < raised[i] + 60; at++) {
            if (level[at] > above[i]) pairs[count++] = (struct pair){i, level[at] - above[i]};
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < count; i++) total += pairs[i].alarm + pairs[i].excess;
    answer("answer", total);
}
