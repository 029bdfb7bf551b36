/* The twin of fannkuch.aup. */
#include "twin.h"

int main(void) {
    int n = parameter("n");
    int *order = NEW(int, n);
    for (int i = 0; i < n; i++) order[i] = i;
    start();
    int *stack = NEW(int, n), *turns = NEW(int, n);
    int most = 0, checksum = 0, sign = 1;
    for (bool done = false; !done;) {
        for (int i = 0; i < n; i++) stack[i] = order[i];
        int flips = 0;
        while (stack[0] != 0) {
            for (int low = 0, high = stack[0]; low < high; low++, high--)
                SWAP(int, stack[low], stack[high]);
            flips++;
        }
        most = MAX(most, flips);
        checksum += sign * flips;
        sign = -sign;

        done = true;
        for (int last = 1; last < n; last++) {
            int top = order[0];
            for (int i = 0; i < last; i++) order[i] = order[i + 1];
            order[last] = top;
            if (++turns[last] <= last) {
                done = false;
                break;
            }
            turns[last] = 0;
        }
    }
    stop();
    answer("most", most);
    answer("checksum", checksum);
}
