/* The twin of particles.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), passes = parameter("passes");
    double unit = parameter("unit");
    double *height = NEW(double, n), *speed = NEW(double, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        height[i] = x % 10000 * unit;
        speed[i] = (x % 201 - 100) * unit;
    }
    start();
    long bounces = 0;
    for (long pass = 0; pass < passes; pass++) {
        for (long i = 0; i < n; i++) {
            speed[i] -= 1;
            height[i] += speed[i];
            if (height[i] < 0 || height[i] > 10000) {
                height[i] = height[i] < 0 ? 0 : 10000;
                speed[i] = -speed[i];
                bounces++;
            }
        }
    }
    stop();
    answer("answer", sum(height, n) + bounces);
}
