/* The twin of mergesort.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    double *v = NEW(double, n), *merged = NEW(double, n);
    for (long i = 0; i < n; i++) v[i] = draw() % 1000000 * unit;
    start();
    for (long width = 1; width < n; width *= 2) {
        for (long first = 0; first < n; first += 2 * width) {
            long middle = MIN(first + width, n), end = MIN(middle + width, n);
            for (long at = first, left = first, right = middle; at < end; at++) {
                bool from_left = right == end || (left < middle && v[left] <= v[right]);
                merged[at] = from_left ? v[left++] : v[right++];
            }
        }
        SWAP(double *, v, merged);
    }
    stop();
    double total = 0;
    for (long i = 0; i < n; i++) total += v[i] * (i % 11);
    answer("answer", total);
}
