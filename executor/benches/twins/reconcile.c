/* The twin of reconcile.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = 0, lost = 0, untouched = 0;
    double unit = parameter("unit"), owed = 0;
    struct invoice { double amount, paid; bool matched; } *invoices = NEW(struct invoice, n);
    struct payment { int invoice; double amount; } *payments = NEW(struct payment, 2 * n);
    int bits = table_bits(n);
    long mask = (1L << bits) - 1;
    struct slot { int number, index; } *table = NEW(struct slot, mask + 1);
    for (long i = 0; i < n; i++) {
        long x = draw(), number = 7000000 + i * 13, at = hash(number, bits);
        if (x % 10 == 0) continue;
        while (table[at].number) at = (at + 1) & mask;
        table[at] = (struct slot){number, count};
        invoices[count++].amount = (x % 997 + 1) * unit;
    }
    for (long i = 0; i < 2 * n; i++) {
        long x = draw();
        payments[i] = (struct payment){7000000 + x % n * 13, x % 499 * unit};
    }
    start();
    struct payment *strays = NEW(struct payment, 2 * n);
    for (struct payment *payment = payments; payment < payments + 2 * n; payment++) {
        long at = hash(payment->invoice, bits);
        while (table[at].number && table[at].number != payment->invoice) at = (at + 1) & mask;
        if (table[at].number) {
            struct invoice *invoice = &invoices[table[at].index];
            invoice->paid += payment->amount;
            invoice->matched = true;
        } else {
            strays[lost++] = *payment;
        }
    }
    for (struct invoice *i = invoices; i < invoices + count; i++) {
        untouched += !i->matched;
        if (i->paid < i->amount) owed += i->amount - i->paid;
    }
    stop();
    double total = 0;
    for (long i = 0; i < lost; i++) total += strays[i].invoice + strays[i].amount;
    answer("untouched", untouched);
    answer("owed", owed);
    answer("answer", total);
}
