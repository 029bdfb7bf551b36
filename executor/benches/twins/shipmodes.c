/* The twin of shipmodes.aup. */
#include "twin.h"

enum { MAIL = 2, SHIP = 5, MODES = 7 };

struct order { int id, priority; };
struct line { int order, mode, shipped, promised, received; };

static int by_id(const void *id, const void *order) {
    return *(const int *)id - ((const struct order *)order)->id;
}

int main(void) {
    long n = parameter("n"), count = 0;
    int from = parameter("from"), to = parameter("to");
    struct order *orders = NEW(struct order, n);
    struct line *lines = NEW(struct line, 7 * n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        int id = i / 8 * 32 + i % 8 + 1, placed = x % 2406, items = 1 + x % 7;
        orders[i] = (struct order){id, 1 + x % 5};
        for (int k = 0; k < items; k++) {
            x = draw();
            int shipped = placed + 1 + x % 121;
            lines[count++] = (struct line){id, x % 7, shipped, placed + 30 + x % 61, shipped + 1 + x % 30};
        }
    }
    start();
    long *high = NEW(long, MODES), *low = NEW(long, MODES);
    for (struct line *line = lines; line < lines + count; line++) {
        if (line->mode != MAIL && line->mode != SHIP) continue;
        bool late = line->shipped < line->promised && line->promised < line->received;
        if (late && line->received >= from && line->received < to) {
            struct order *order = bsearch(&line->order, orders, n, sizeof *orders, by_id);
            if (order->priority <= 2) high[line->mode]++;
            else low[line->mode]++;
        }
    }
    stop();
    long urgent = 0, total = 0;
    for (int mode = 0; mode < MODES; mode++) {
        urgent += high[mode];
        total += mode * (3 * high[mode] + low[mode]);
    }
    answer("urgent", urgent);
    answer("answer", total);
}
