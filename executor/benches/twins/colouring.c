/* The twin of colouring.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = 0, total = 0;
    start();
    int *begin = NEW(int, n + 1), *edges = NEW(int, 12 * n), *colours = NEW(int, n);
    for (long i = 1; i < n; i++) {
        for (long left = 1 + draw() % 12; left > 0; left--) edges[count++] = draw() % i;
        begin[i + 1] = count;
    }
    long barred_for[13];
    for (int c = 0; c < 13; c++) barred_for[c] = -1;
    for (long i = 0; i < n; i++) {
        for (long e = begin[i]; e < begin[i + 1]; e++) barred_for[colours[edges[e]]] = i;
        int colour = 0;
        while (barred_for[colour] == i) colour++;
        colours[i] = colour;
    }
    stop();
    for (long i = 0; i < n; i++) total += colours[i];
    answer("answer", total);
}
