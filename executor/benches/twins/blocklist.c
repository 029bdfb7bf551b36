/* The twin of blocklist.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = parameter("rules");
    struct rule { uint32_t low, high, below; bool allow; } *rules = NEW(struct rule, count);
    struct packet { uint32_t source, port, size; } *packets = NEW(struct packet, n);
    for (long i = 0; i < count; i++) {
        long x = draw();
        rules[i] = (struct rule){x, x + 400000000, x % 65536, i % 3 != 0};
    }
    for (long i = 0; i < n; i++) {
        long x = draw();
        packets[i] = (struct packet){x, x % 65536, x % 1461 + 40};
    }
    start();
    struct packet *passed = NEW(struct packet, n);
    long kept = 0, total = 0;
    for (struct packet *p = packets; p < packets + n; p++) {
        for (struct rule *rule = rules; rule < rules + count; rule++) {
            if (p->source >= rule->low && p->source < rule->high && p->port < rule->below) {
                if (rule->allow) passed[kept++] = *p;
                break;
            }
        }
    }
    stop();
    for (long i = 0; i < kept; i++) total += passed[i].size + passed[i].port;
    answer("answer", total);
}
