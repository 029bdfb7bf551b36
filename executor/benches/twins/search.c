/* The twin of search.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), queries = parameter("queries");
    double unit = parameter("unit");
    double *sorted = NEW(double, n);
    for (long i = 0; i < n; i++) sorted[i] = (i * 10 + i % 7) * unit;
    start();
    long top = sorted[n - 1], total = 0;
    for (long query = 0; query < queries; query++) {
        double wanted = draw() % top;
        long low = 0, high = n;
        while (low < high) {
            long middle = (low + high) / 2;
            if (sorted[middle] < wanted) low = middle + 1;
            else high = middle;
        }
        total += low;
    }
    stop();
    answer("answer", total);
}
