/* The twin of islands.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    struct cell { bool land; int island; } *map = NEW(struct cell, n * n);
    for (long row = 0; row < n; row++) {
        for (long column = 0; column < n; column++) {
            bool inside = row > 0 && row < n - 1 && column > 0 && column < n - 1;
            map[row * n + column].land = draw() % 100 < 55 && inside;
        }
    }
    start();
    int *stack = NEW(int, n * n);
    long islands = 0, largest = 0, strides[] = {1, -1, n, -n};
    for (long first = 0; first < n * n; first++) {
        if (!map[first].land || map[first].island) continue;
        map[first].island = ++islands;
        stack[0] = first;
        long area = 0;
        for (long depth = 1; depth > 0; area++) {
            long at = stack[--depth];
            for (int side = 0; side < 4; side++) {
                long next = at + strides[side];
                if (map[next].land && !map[next].island) {
                    map[next].island = islands;
                    stack[depth++] = next;
                }
            }
        }
        largest = MAX(largest, area);
    }
    stop();
    answer("answer", islands * 1000000 + largest);
}
