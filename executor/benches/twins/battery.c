/* The twin of battery.aup. */
#include <math.h>
#include "twin.h"

#define EFFICIENCY 0.95

struct hour { double sun, demand, price; };
struct house { double panels, usage, capacity, power, bill, saving; };

static double cost(double energy, double buy, double sell) {
    return energy > 0 ? energy * buy : energy * sell;
}

int main(void) {
    int n = parameter("n"), count = 24 * parameter("days");
    double export = parameter("export");
    struct hour *hours = NEW(struct hour, count);
    struct house *houses = NEW(struct house, n);
    for (int i = 0; i < count; i++) {
        long x = draw();
        int h = i % 24;
        hours[i].sun = fmax(0, 1 - abs(h - 12) / 7.0) * (20 + x % 81) / 100;
        hours[i].demand = ((h >= 17 && h < 22 ? 90 : 30) + x % 41) / 100.0;
        hours[i].price = h < 7 ? 0.12 : 0.31;
    }
    for (int i = 0; i < n; i++) {
        long x = draw();
        houses[i] = (struct house){2 + x % 7, 0.6 + x % 13 / 10.0, 4 + x % 11, 2 + x % 3, 0, 0};
    }
    start();
    for (struct house *house = houses; house < houses + n; house++) {
        double stored = 0, without = 0;
        for (struct hour *hour = hours; hour < hours + count; hour++) {
            double need = house->usage * hour->demand - house->panels * hour->sun;
            without += cost(need, hour->price, export);
            if (need < 0) {
                double charge = MIN(MIN(-need, house->power), (house->capacity - stored) / EFFICIENCY);
                stored += charge * EFFICIENCY;
                need += charge;
            } else if (hour->price > 0.2) {
                double drawn = MIN(MIN(need, house->power), stored);
                stored -= drawn;
                need -= drawn;
            }
            house->bill += cost(need, hour->price, export);
        }
        house->saving = without - house->bill;
    }
    stop();
    int worthwhile = 0;
    double total = 0;
    for (int i = 0; i < n; i++) {
        worthwhile += houses[i].saving > 0.1 * count / 24 * houses[i].capacity;
        total += houses[i].bill;
    }
    answer("worthwhile", worthwhile);
    answer("answer", total);
}
