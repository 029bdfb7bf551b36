/* The twin of kmp.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    int length = parameter("length");
    char *strand = NEW(char, n), *motif = NEW(char, length);
    for (long i = 0; i < n; i++) strand[i] = draw() % 4;
    for (int i = 0; i < length; i++) motif[i] = strand[100 + i % 4];
    start();
    int *border = NEW(int, length);
    for (int i = 1, k = 0; i < length; i++) {
        while (k > 0 && motif[k] != motif[i]) k = border[k - 1];
        if (motif[k] == motif[i]) k++;
        border[i] = k;
    }
    long *matches = NEW(long, n), found = 0;
    int matched = 0;
    for (long i = 0; i < n; i++) {
        while (matched > 0 && motif[matched] != strand[i]) matched = border[matched - 1];
        if (motif[matched] == strand[i]) matched++;
        if (matched == length) {
            matches[found++] = i - length + 1;
            matched = border[length - 1];
        }
    }
    stop();
    long total = 0;
    for (long i = 0; i < found; i++) total += matches[i];
    answer("found", found);
    answer("answer", total);
}
