/* The twin of binomial.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), steps = parameter("steps");
    double unit = parameter("unit"), growth = 1.0005;
    start();
    struct put { double spot, strike, up, price; } *puts = NEW(struct put, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        puts[i] = (struct put){(80 + x % 41) * unit, (90 + x % 23) * unit, 1.01 + x % 17 / 1000.0};
    }
    double *stocks = NEW(double, steps + 1), *worth = NEW(double, steps + 1);
    for (struct put *put = puts; put < puts + n; put++) {
        double up = put->up, down = 1 / up, strike = put->strike, stock = put->spot;
        double chance = (growth - down) / (up - down);
        double rise = chance / growth, fall = (1 - chance) / growth;
        for (long i = 0; i < steps; i++) stock *= down;
        for (long i = 0; i <= steps; i++) {
            stocks[i] = stock;
            worth[i] = MAX(strike - stock, 0);
            stock *= up * up;
        }
        for (long width = steps; width > 0; width--) {
            for (long i = 0; i < width; i++) {
                stocks[i] *= up;
                double held = fall * worth[i] + rise * worth[i + 1], used = strike - stocks[i];
                worth[i] = MAX(held, used);
            }
        }
        put->price = worth[0];
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += puts[i].price;
    answer("answer", total);
}
