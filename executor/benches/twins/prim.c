/* The twin of prim.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit"), total = 0;
    double *roads = NEW(double, n * n);
    for (long from = 0; from < n; from++) {
        for (long to = 0; to < n; to++) {
            long x = draw();
            roads[from * n + to] = to < from ? roads[to * n + from] : x % 99991 * unit;
        }
    }
    start();
    bool *joined = NEW(bool, n);
    double *distance = NEW(double, n);
    for (long i = 0; i < n; i++) distance[i] = 1e9;
    for (long step = 1, latest = 0; step < n; step++) {
        joined[latest] = true;
        double *row = roads + latest * n, shortest = 1e9;
        for (long town = 0; town < n; town++) {
            if (joined[town]) continue;
            distance[town] = MIN(distance[town], row[town]);
            if (distance[town] < shortest) {
                shortest = distance[town];
                latest = town;
            }
        }
        total += shortest;
    }
    stop();
    answer("answer", total);
}
