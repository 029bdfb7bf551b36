/* The twin of ageing.aup. */
#include <math.h>
#include "twin.h"

#define FIRST 100000

struct customer { long credit, current, month, quarter, older, fees; bool held; };
struct invoice { int customer, due; long amount, paid; bool disputed; };
struct payment { long invoice, amount; };

static long fee(long owed, int days) {
    return floor(owed * 0.08 * days / 365 + 0.5);
}

int main(void) {
    long n = parameter("n"), accounts = n / 20, received = n * 0.9;
    int today = parameter("today");
    struct customer *customers = NEW(struct customer, accounts);
    struct invoice *invoices = NEW(struct invoice, n);
    struct payment *payments = NEW(struct payment, received);
    for (long i = 0; i < accounts; i++) customers[i].credit = 500000 + draw() % 20 * 100000;
    for (long i = 0; i < n; i++) {
        long customer = draw() % accounts, x = draw();
        invoices[i] = (struct invoice){customer, i * 180 / n + 14 + x % 3 * 15, 1000 + x % 199999, 0, x % 47 == 0};
    }
    for (long i = 0; i < received; i++) {
        long at = draw() % (n + 100), billed = at < n ? invoices[at].amount : 5000;
        payments[i] = (struct payment){FIRST + at, draw() % 4 == 0 ? billed / 2 : billed};
    }
    start();
    long unmatched = 0;
    for (struct payment *payment = payments; payment < payments + received; payment++) {
        long at = payment->invoice - FIRST;
        if (at >= 0 && at < n) invoices[at].paid += payment->amount;
        else unmatched += payment->amount;
    }
    for (struct invoice *invoice = invoices; invoice < invoices + n; invoice++) {
        if (invoice->paid >= invoice->amount) continue;
        struct customer *customer = &customers[invoice->customer];
        long owed = invoice->amount - invoice->paid;
        int days = today - invoice->due;
        if (days <= 0) customer->current += owed;
        else if (days <= 30) customer->month += owed;
        else if (days <= 90) customer->quarter += owed;
        else customer->older += owed;
        if (days > 30 && !invoice->disputed) customer->fees += fee(owed, days);
    }
    for (struct customer *c = customers; c < customers + accounts; c++) {
        long balance = c->current + c->month + c->quarter + c->older + c->fees;
        c->held = balance > c->credit || 2 * c->older > balance;
    }
    stop();
    long stopped = 0, total = 0;
    for (struct customer *c = customers; c < customers + accounts; c++) {
        stopped += c->held;
        total += c->current + 2 * c->month + 3 * c->quarter + 4 * c->older + c->fees;
    }
    answer("unmatched", unmatched);
    answer("stopped", stopped);
    answer("answer", total);
}
