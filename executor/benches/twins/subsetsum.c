/* The twin of subsetsum.aup. */
#include "twin.h"

int main(void) {
    long count = parameter("parcels"), target = parameter("target");
    long *weights = NEW(long, count);
    for (long i = 0; i < count; i++) weights[i] = 1 + draw() % (target / 8);
    start();
    bool *reached = NEW(bool, target + 1);
    int *parcel = NEW(int, target + 1);
    reached[0] = true;
    for (long i = 0; i < count; i++) {
        long weight = weights[i];
        for (long at = target; at >= weight; at--) {
            if (!reached[at] && reached[at - weight]) {
                reached[at] = true;
                parcel[at] = i;
            }
        }
    }
    stop();
    double total = 0;
    for (long at = 0; at <= target; at++) total += reached[at] ? parcel[at] + 1 : 0;
    answer("answer", total);
}
