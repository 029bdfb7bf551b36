/* The twin of nussinov.aup. */
#include "twin.h"

int main(void) {
    int n = parameter("n");
    char *strand = NEW(char, n);
    int *table = NEW(int, n * n);
    for (int i = 0; i < n; i++) strand[i] = draw() % 4;
    start();
    for (int i = n - 2; i >= 0; i--) {
        for (int j = i + 1; j < n; j++) {
            int best = table[(i + 1) * n + j - 1] + (j - i > 1 && strand[i] + strand[j] == 3);
            for (int k = i; k < j; k++) best = MAX(best, table[i * n + k] + table[(k + 1) * n + j]);
            table[i * n + j] = best;
        }
    }
    stop();
    long total = 0;
    for (int i = 0; i < n * n; i++) total += table[i];
    answer("most", table[n - 1]);
    answer("answer", total);
}
