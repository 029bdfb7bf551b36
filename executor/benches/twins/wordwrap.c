/* The twin of wordwrap.aup. */
#include <limits.h>
#include "twin.h"

int main(void) {
    long n = parameter("n"), size = 0;
    int width = parameter("width");
    char *text = NEW(char, 12 * n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        for (int j = 0; j < 1 + x % 5 + x % 7; j++) text[size++] = 'a' + (x + j) % 26;
        text[size++] = ' ';
    }
    start();
    int *lengths = NEW(int, size / 2), words = 0, length = 0;
    for (long i = 0; i < size; i++) {
        if (text[i] != ' ') {
            length++;
        } else if (length > 0) {
            lengths[words++] = length;
            length = 0;
        }
    }
    long *costs = NEW(long, words);
    int *next = NEW(int, words);
    for (int i = words - 1; i >= 0; i--) {
        costs[i] = LONG_MAX;
        int used = -1;
        for (int j = i; j < words; j++) {
            used += 1 + lengths[j];
            if (used > width) break;
            long cost = j == words - 1 ? 0 : (width - used) * (width - used) + costs[j + 1];
            if (cost < costs[i]) {
                costs[i] = cost;
                next[i] = j + 1;
            }
        }
    }
    int lines = 0;
    for (int at = 0; at < words; at = next[at]) lines++;
    stop();
    answer("lines", lines);
    answer("answer", costs[0]);
}
