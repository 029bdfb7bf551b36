/* The twin of ising.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), sweeps = parameter("sweeps"), flips = 0, total = 0;
    start();
    int *spins = NEW(int, n * n);
    for (long i = 0; i < n * n; i++) spins[i] = draw() % 2 == 0 ? 1 : -1;
    for (long sweep = 0; sweep < sweeps; sweep++) {
        for (int colour = 0; colour < 2; colour++) {
            for (long row = 0; row < n; row++) {
                int *line = spins + row * n;
                int *above = spins + (row + n - 1) % n * n, *below = spins + (row + 1) % n * n;
                for (long column = (row + colour) % 2; column < n; column += 2) {
                    long left = column ? column - 1 : n - 1;
                    long right = column < n - 1 ? column + 1 : 0;
                    int around = above[column] + below[column] + line[left] + line[right];
                    int cost = line[column] * around;
                    double chance = cost <= 0 ? 1 : cost == 2 ? 0.17 : 0.0289;
                    if (draw() / 2147483647.0 < chance) {
                        line[column] = -line[column];
                        flips++;
                    }
                }
            }
        }
    }
    stop();
    for (long i = 0; i < n * n; i++) total += spins[i];
    answer("flips", flips);
    answer("answer", total);
}
