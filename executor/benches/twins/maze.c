/* The twin of maze.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), middle = n / 2;
    start();
    bool *wall = NEW(bool, n * n);
    int *steps = NEW(int, n * n), *reached = NEW(int, n * n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            long x = draw();
            bool border = row == 0 || column == 0 || row == n - 1 || column == n - 1;
            wall[row * n + column] = border || (row != middle && x % 4 == 0);
            steps[row * n + column] = -1;
        }
    }
    long moves[] = {-n, -1, 1, n}, count = 1;
    reached[0] = middle * n + middle;
    steps[reached[0]] = 0;
    for (long done = 0, step = 1; done < count; step++) {
        for (long end = count; done < end; done++) {
            for (int move = 0; move < 4; move++) {
                long at = reached[done] + moves[move];
                if (!wall[at] && steps[at] < 0) {
                    steps[at] = step;
                    reached[count++] = at;
                }
            }
        }
    }
    stop();
    double total = 0;
    for (long at = 0; at < n * n; at++) total += MAX(steps[at], 0);
    answer("answer", total);
}
