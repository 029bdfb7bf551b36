/* The twin of compact.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), kept = 0;
    double unit = parameter("unit");
    struct account { uint32_t number; bool closed; double balance; };
    struct account *accounts = NEW(struct account, n);
    for (long i = 0; i < n; i++) {
        long x = draw();
        accounts[i] = (struct account){x, x % 7 == 0, x % 9973 * unit};
    }
    start();
    for (long i = 0; i < n; i++) {
        if (accounts[i].closed) continue;
        unsigned total = 0;
        bool twice = false;
        for (uint32_t rest = accounts[i].number; rest; rest /= 10, twice = !twice) {
            unsigned digit = rest % 10;
            total += twice ? 2 * digit - 9 * (digit > 4) : digit;
        }
        if (total % 10 == 0) accounts[kept++] = accounts[i];
    }
    stop();
    double total = 0;
    for (long i = 0; i < kept; i++) total += accounts[i].number % 1000 + accounts[i].balance;
    answer("answer", total);
}
