/* The twin of fasta.aup. */
#include "twin.h"

enum { MODULUS = 139968, LETTERS = 15 };

struct letter { char code; double chance, cumulative; };

int main(void) {
    long n = parameter("n");
    struct letter alphabet[LETTERS] = {{'a', 0.27}, {'c', 0.12}, {'g', 0.12}, {'t', 0.27}};
    for (int i = 0; i < 11; i++) alphabet[4 + i] = (struct letter){'B' + 2 * i, 0.02};
    start();
    double total = 0;
    for (int k = 0; k < LETTERS; k++) alphabet[k].cumulative = total += alphabet[k].chance;
    char *sequence = NEW(char, n);
    int seed = 42;
    for (long i = 0; i < n; i++) {
        seed = (seed * 3877 + 29573) % MODULUS;
        double r = (double)seed / MODULUS;
        int k = 0;
        while (k < LETTERS - 1 && r >= alphabet[k].cumulative) k++;
        sequence[i] = alphabet[k].code;
    }
    stop();
    long check = 0;
    for (long i = 0; i < n; i++) check += sequence[i] * (i % 60 + 1);
    answer("seed", seed);
    answer("answer", check);
}
