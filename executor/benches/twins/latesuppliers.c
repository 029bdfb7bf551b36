/* The twin of latesuppliers.aup. */
#include "twin.h"

struct supplier { int nation, waits; };
struct order { int start, end; bool finished; };
struct line { int supplier, promised, received; };

static bool late(const struct line *line) {
    return line->received > line->promised;
}

int main(void) {
    int n = parameter("n"), firms = parameter("firms"), region = parameter("region");
    struct supplier *suppliers = NEW(struct supplier, firms + 1);
    struct order *orders = NEW(struct order, n);
    struct line *lines = NEW(struct line, 7L * n);
    for (int id = 1; id <= firms; id++) suppliers[id].nation = draw() % 25;
    for (int i = 0, count = 0; i < n; i++) {
        long x = draw();
        int day = x % 2399, size = 1 + x % 7;
        orders[i] = (struct order){count, count + size, day < 1200};
        for (int j = 0; j < size; j++) {
            x = draw();
            lines[count++] = (struct line){1 + x % firms, day + 30 + x % 61, day + 2 + x % 149};
        }
    }
    start();
    for (struct order *order = orders; order < orders + n; order++) {
        if (!order->finished) continue;
        for (int i = order->start; i < order->end; i++) {
            int id = lines[i].supplier;
            if (!late(&lines[i]) || suppliers[id].nation / 5 != region) continue;
            bool shared = false, alone = true;
            for (int j = order->start; j < order->end; j++) {
                if (lines[j].supplier == id) continue;
                shared = true;
                if (late(&lines[j])) {
                    alone = false;
                    break;
                }
            }
            if (shared && alone) suppliers[id].waits++;
        }
    }
    int worst = 0;
    for (int id = 1; id <= firms; id++) worst = MAX(worst, suppliers[id].waits);
    stop();
    long total = 0;
    for (long id = 1; id <= firms; id++) total += id * suppliers[id].waits;
    answer("worst", worst);
    answer("answer", total);
}
