/* The twin of epidemic.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), days = parameter("days"), total = 0;
    double unit = parameter("unit");
    bool *ill = NEW(bool, n), *immune = NEW(bool, n);
    int *days_ill = NEW(int, n);
    double *exposure = NEW(double, n), *resistance = NEW(double, n);
    struct contact { int a, b; double hours; } *contacts = NEW(struct contact, 3 * n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        ill[i] = x % 20 == 0;
        resistance[i] = (x % 37 + 4) * unit;
        for (int k = 0; k < 3; k++) {
            x = draw();
            contacts[3 * i + k] = (struct contact){i, x % n, (x % 7 + 1) * unit};
        }
    }
    start();
    for (long day = 0; day < days; day++) {
        for (struct contact *c = contacts; c < contacts + 3 * n; c++) {
            if (ill[c->a] != ill[c->b]) exposure[ill[c->a] ? c->b : c->a] += c->hours;
        }
        long cases = 0;
        for (long i = 0; i < n; i++) {
            if (immune[i]) continue;
            if (!ill[i]) {
                ill[i] = exposure[i] > resistance[i];
            } else if (++days_ill[i] == 7) {
                ill[i] = false;
                immune[i] = true;
            }
            cases += ill[i];
        }
        if (!cases) break;
        total += cases;
    }
    stop();
    answer("answer", total);
}
