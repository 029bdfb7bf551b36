/* The twin of critical.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    struct task { double length, begins; int from, to, waiting; } *tasks = NEW(struct task, n);
    int *links = NEW(int, 5 * n), count = 0;
    for (long i = 0; i < n; i++) {
        long x = draw();
        tasks[i].length = (x % 49 + 1) * unit;
        tasks[i].from = count;
        for (long k = 0; k < x % 6; k++) {
            long later = i + 1 + draw() % (n / 10);
            if (later < n) links[count++] = later;
        }
        tasks[i].to = count;
    }
    start();
    int *ready = NEW(int, n), queued = 0;
    for (int at = 0; at < count; at++) tasks[links[at]].waiting++;
    for (long i = 0; i < n; i++) {
        if (!tasks[i].waiting) ready[queued++] = i;
    }
    for (int done = 0; done < queued; done++) {
        struct task task = tasks[ready[done]];
        for (int at = task.from; at < task.to; at++) {
            struct task *next = &tasks[links[at]];
            next->begins = MAX(next->begins, task.begins + task.length);
            if (!--next->waiting) ready[queued++] = links[at];
        }
    }
    if (queued != n) return 1;
    double longest = 0;
    for (long i = 0; i < n; i++) longest = MAX(longest, tasks[i].begins + tasks[i].length);
    stop();
    answer("answer", longest);
}
