/* The twin of raytrace.aup. */
#include <math.h>
#include "twin.h"

struct vector { double x, y, z; };
struct sphere { struct vector centre; double radius, colour; };

static const struct vector sun = {0.48, 0.64, -0.6};

static double dot(struct vector a, struct vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static struct vector minus(struct vector a, struct vector b) {
    return (struct vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

static bool shadowed(struct vector point, const struct sphere *spheres, int balls) {
    for (const struct sphere *s = spheres; s < spheres + balls; s++) {
        struct vector to = minus(s->centre, point);
        double along = dot(to, sun);
        if (along > 0 && dot(to, to) - along * along < s->radius * s->radius) return true;
    }
    return false;
}

int main(void) {
    int n = parameter("n"), balls = parameter("balls");
    struct sphere *spheres = NEW(struct sphere, balls);
    for (int i = 0; i < balls; i++) {
        long x = draw();
        struct vector centre = {x % 101 / 10.0 - 5, x % 103 / 10.0 - 5, 9 + x % 107 / 20.0};
        spheres[i] = (struct sphere){centre, 0.5 + x % 11 / 10.0, 100 + x % 151};
    }
    start();
    unsigned char *image = NEW(unsigned char, n * n);
    for (int row = 0; row < n; row++) {
        for (int column = 0; column < n; column++) {
            double u = (column + 0.5) / n - 0.5, v = 0.5 - (row + 0.5) / n;
            double dz = 1 / sqrt(u * u + v * v + 1), nearest = 1e9;
            struct vector ray = {u * dz, v * dz, dz};
            struct sphere *hit = NULL;
            for (struct sphere *s = spheres; s < spheres + balls; s++) {
                double along = dot(s->centre, ray);
                double inside = along * along - dot(s->centre, s->centre) + s->radius * s->radius;
                if (inside <= 0) continue;
                double distance = along - sqrt(inside);
                if (distance > 0 && distance < nearest) {
                    nearest = distance;
                    hit = s;
                }
            }
            if (!hit) continue;
            struct vector point = {ray.x * nearest, ray.y * nearest, ray.z * nearest};
            double light = dot(minus(point, hit->centre), sun) / hit->radius;
            if (light <= 0 || shadowed(point, spheres, balls)) light = 0;
            image[row * n + column] = hit->colour * (0.15 + 0.85 * light);
        }
    }
    stop();
    long total = 0;
    for (int i = 0; i < n * n; i++) total += image[i];
    answer("answer", total);
}
