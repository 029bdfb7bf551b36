/* The twin of marriage.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n");
    int *choices = NEW(int, n * n), *scores = NEW(int, n * n);
    int *tried = NEW(int, n), *holders = NEW(int, n);
    for (long a = 0; a < n; a++) {
        holders[a] = -1;
        for (long i = 0; i < n; i++) {
            long x = draw(), other = a * n + i - x % MIN(i + 1, 50);
            choices[a * n + i] = choices[other];
            choices[other] = i;
            scores[a * n + i] = x % 9973;
        }
    }
    start();
    for (int newcomer = 0; newcomer < n; newcomer++) {
        int applicant = newcomer;
        while (applicant >= 0) {
            int wanted = choices[applicant * n + tried[applicant]++], holder = holders[wanted];
            if (holder < 0 || scores[wanted * n + applicant] > scores[wanted * n + holder]) {
                holders[wanted] = applicant;
                applicant = holder;
            }
        }
    }
    stop();
    long proposals = 0, total = 0;
    for (long i = 0; i < n; i++) {
        proposals += tried[i];
        total += holders[i] * i;
    }
    answer("proposals", proposals);
    answer("answer", total);
}
