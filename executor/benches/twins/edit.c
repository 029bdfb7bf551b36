/* The twin of edit.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), m = parameter("m");
    char *left = NEW(char, n), *right = NEW(char, m);
    for (long i = 0; i < n; i++) left[i] = draw() % 4;
    for (long i = 0; i < m; i++) right[i] = draw() % 4;
    start();
    int *row = NEW(int, m + 1);
    for (long j = 0; j <= m; j++) row[j] = j;
    for (long i = 0; i < n; i++) {
        int diagonal = row[0];
        row[0] = i + 1;
        for (long j = 1; j <= m; j++) {
            int replace = diagonal + (left[i] != right[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replace, MIN(diagonal, row[j - 1]) + 1);
        }
    }
    stop();
    answer("answer", row[m]);
}
