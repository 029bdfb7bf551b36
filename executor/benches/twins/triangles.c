/* The twin of triangles.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    int *from = NEW(int, n + 1), *targets = NEW(int, 12 * n), count = 0;
    for (long i = 0; i < n; i++) {
        for (long left = draw() % 12 + 1, target = i; left > 0; left--) {
            target += 1 + draw() % 9;
            if (target >= n) break;
            targets[count++] = target;
        }
        from[i + 1] = count;
    }
    start();
    long found = 0;
    for (long node = 0; node < n; node++) {
        for (int at = from[node]; at < from[node + 1]; at++) {
            int other = targets[at], i = at + 1, j = from[other];
            while (i < from[node + 1] && j < from[other + 1]) {
                int mine = targets[i], theirs = targets[j];
                found += mine == theirs;
                i += mine <= theirs;
                j += theirs <= mine;
            }
        }
    }
    stop();
    answer("answer", found);
}
