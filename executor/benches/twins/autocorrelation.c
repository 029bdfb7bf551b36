/* The twin of autocorrelation.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), lags = parameter("lags");
    double unit = parameter("unit");
    double *series = NEW(double, n);
    for (long time = 0; time < n; time++) series[time] = (draw() % 100 + time % 24 * 5) * unit;
    start();
    double *correlation = NEW(double, lags), mean = sum(series, n) / n, spread = 0;
    for (long i = 0; i < n; i++) spread += (series[i] - mean) * (series[i] - mean);
    for (long lag = 1; lag <= lags; lag++) {
        double together = 0;
        for (long i = 0; i < n - lag; i++)
            together += (series[i] - mean) * (series[i + lag] - mean);
        correlation[lag - 1] = together / spread;
    }
    stop();
    double total = 0;
    for (long i = 0; i < lags; i++) total += correlation[i] * correlation[i];
    answer("answer", total);
}
