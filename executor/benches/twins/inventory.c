/* The twin of inventory.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), weeks = parameter("weeks");
    double unit = parameter("unit");
    double *holding = NEW(double, n), *costs = NEW(double, n), *expected = NEW(double, n);
    int *orders = NEW(int, n);
    struct demand { long units; double chance; } *demands = NEW(struct demand, 4);
    for (long i = 0; i < n; i++) holding[i] = (i % 50 + draw() % 20) * unit;
    for (int k = 0; k < 4; k++) demands[k] = (struct demand){3 * k, (4 - k) / 10.0};
    start();
    for (long week = 0; week < weeks; week++) {
        for (long stock = 0; stock < n; stock++) {
            double total = 0;
            for (int k = 0; k < 4; k++)
                total += demands[k].chance * costs[MAX(stock - demands[k].units, 0)];
            expected[stock] = total;
        }
        for (long stock = 0; stock < n; stock++) {
            double best = expected[stock];
            int order = 0;
            for (int crates = 1; crates < 6 && stock + crates * 4 < n; crates++) {
                double cost = 5 + 2 * crates + expected[stock + crates * 4];
                if (cost < best) {
                    best = cost;
                    order = crates;
                }
            }
            costs[stock] = holding[stock] + best;
            orders[stock] = order;
        }
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += costs[i] + orders[i];
    answer("answer", total);
}
