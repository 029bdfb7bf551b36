/* The twin of pricing.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), until = parameter("until");
    double unit = parameter("unit");
    struct line { char flag; bool open; short shipped; int quantity; double price, discount, tax; };
    struct line *lines = NEW(struct line, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        lines[i] = (struct line){x % 3, x % 7 < 3, x % 2521, x % 50 + 1,
                                 (x % 9973 + 100) * unit, x % 11 / 100.0, x % 13 / 100.0};
    }
    start();
    struct group { long lines, quantity; double gross, net, charged; };
    struct group *groups = NEW(struct group, 6);
    for (struct line *line = lines; line < lines + n; line++) {
        if (line->shipped > until) continue;
        struct group *group = &groups[line->flag * 2 + line->open];
        double net = line->price * (1 - line->discount);
        group->lines++;
        group->quantity += line->quantity;
        group->gross += line->price;
        group->net += net;
        group->charged += net * (1 + line->tax);
    }
    stop();
    double total = 0;
    for (struct group *g = groups; g < groups + 6; g++) {
        if (g->lines) total += (g->quantity + g->gross + g->net + g->charged) / g->lines;
    }
    answer("answer", total);
}
