/* The twin of loans.aup. */
#include "twin.h"

struct loan { long principal, extra, interest; double rate; int term; };

/* The nearest whole number of cents to an amount that is not negative. */
static long cents(double amount) {
    return (long)(amount + 0.5);
}

int main(void) {
    long n = parameter("n");
    struct loan *loans = NEW(struct loan, n);
    long *received = NEW(long, 360);
    for (long i = 0; i < n; i++) {
        long x = draw();
        loans[i].principal = 2000000 + x % 49999 * 1000;
        loans[i].rate = (200 + x % 601) / 10000.0;
        loans[i].term = 60 * (1 + x % 6);
        loans[i].extra = x % 5 == 0 ? x % 31 * 1000 : 0;
    }
    start();
    for (struct loan *loan = loans; loan < loans + n; loan++) {
        double monthly = loan->rate / 12, growth = 1;
        for (int i = 0; i < loan->term; i++) growth *= 1 + monthly;
        long payment = cents(loan->principal * monthly * growth / (growth - 1)) + loan->extra;
        long balance = loan->principal;
        for (int month = 0; balance > 0; month++) {
            long interest = cents(balance * monthly), owed = balance + interest;
            long paid = month == loan->term - 1 ? owed : MIN(payment, owed);
            balance = owed - paid;
            loan->interest += interest;
            received[month] += paid;
        }
    }
    double value = 0, discount = 1;
    for (int month = 0; month < 360; month++) {
        discount /= 1.003;
        value += received[month] * discount;
    }
    stop();
    long total = 0;
    for (long i = 0; i < n; i++) total += loans[i].interest;
    answer("value", value);
    answer("answer", total);
}
