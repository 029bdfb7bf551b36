/* The twin of fft.aup. */
#include <math.h>
#include "twin.h"

struct pair { double re, im; };

int main(void) {
    long n = parameter("n"), frames = parameter("frames");
    double *signal = NEW(double, n * frames), *spectrum = NEW(double, n / 2);
    for (long i = 0; i < n * frames; i++) signal[i] = draw() % 2001 / 1000.0 - 1;
    double cosine = 0, sine = -1;
    for (long parts = 4; parts < n; parts *= 2) {
        cosine = sqrt((1 + cosine) / 2);
        sine /= 2 * cosine;
    }
    struct pair *twiddles = NEW(struct pair, n / 2);
    twiddles[0].re = 1;
    for (long k = 1; k < n / 2; k++) {
        struct pair w = twiddles[k - 1];
        twiddles[k] = (struct pair){w.re * cosine - w.im * sine, w.re * sine + w.im * cosine};
    }
    start();
    struct pair *points = NEW(struct pair, n);
    for (long frame = 0; frame < frames; frame++) {
        for (long i = 0, reversed = 0; i < n; i++) {
            points[reversed] = (struct pair){signal[frame * n + i], 0};
            long bit = n >> 1;
            for (; reversed & bit; bit >>= 1) reversed ^= bit;
            reversed |= bit;
        }
        for (long span = 1; span < n; span *= 2) {
            long blocks = n / (2 * span);
            for (long base = 0; base < n; base += 2 * span) {
                for (long k = 0; k < span; k++) {
                    struct pair w = twiddles[k * blocks];
                    struct pair even = points[base + k], odd = points[base + k + span];
                    double re = w.re * odd.re - w.im * odd.im, im = w.re * odd.im + w.im * odd.re;
                    points[base + k + span] = (struct pair){even.re - re, even.im - im};
                    points[base + k] = (struct pair){even.re + re, even.im + im};
                }
            }
        }
        for (long k = 0; k < n / 2; k++)
            spectrum[k] += sqrt(points[k].re * points[k].re + points[k].im * points[k].im) / frames;
    }
    stop();
    double total = 0;
    for (long k = 0; k < n / 2; k++) total += spectrum[k] * (k + 1);
    answer("answer", total);
}
