/* The twin of callcentre.aup. */
#include "twin.h"

struct call { double arrival, duration, patience; };

int main(void) {
    long n = parameter("n"), agents = parameter("agents");
    double unit = parameter("unit"), now = 0;
    struct call *calls = NEW(struct call, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        now += x % 21 * unit;
        calls[i] = (struct call){now, (1 + x % (20 * agents - 1)) * unit, x % 401 * unit};
    }
    start();
    double *heap = NEW(double, agents), waited = 0, longest = 0;
    long lost = 0;
    for (struct call *call = calls; call < calls + n; call++) {
        double wait = MAX(heap[0] - call->arrival, 0);
        if (wait > call->patience) {
            lost++;
            continue;
        }
        waited += wait;
        longest = MAX(longest, wait);
        double finish = call->arrival + wait + call->duration;
        long at = 0;
        while (2 * at + 1 < agents) {
            long child = 2 * at + 1;
            if (child + 1 < agents && heap[child + 1] < heap[child]) child++;
            if (heap[child] >= finish) break;
            heap[at] = heap[child];
            at = child;
        }
        heap[at] = finish;
    }
    stop();
    answer("lost", lost);
    answer("longest", longest);
    answer("answer", waited / (n - lost));
}
