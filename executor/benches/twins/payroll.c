/* The twin of payroll.aup. */
#include <math.h>
#include "twin.h"

struct employee { int department; bool enrolled; double wage, gross, net; };
struct timesheet { int employee, hours; bool nights; };

static const struct { double from, to, rate; } brackets[] = {
    {1000, 2000, 0.1}, {2000, 4500, 0.15}, {4500, 8000, 0.24}, {8000, 11000, 0.32}, {11000, 1e12, 0.4},
};

static double cents(double x) {
    return floor(x * 100 + 0.5) / 100;
}

static double tax(double income) {
    double total = 0;
    for (int b = 0; b < 5; b++) {
        if (income > brackets[b].from)
            total += (MIN(income, brackets[b].to) - brackets[b].from) * brackets[b].rate;
    }
    return total;
}

int main(void) {
    long n = parameter("n");
    double unit = parameter("unit");
    struct employee *employees = NEW(struct employee, n);
    struct timesheet *sheets = NEW(struct timesheet, 4 * n);
    double *costs = NEW(double, 40);
    for (long i = 0; i < n; i++) {
        long x = draw();
        employees[i] = (struct employee){x % 40, x % 3 != 0, 12 + x % 67 * unit, 0, 0};
    }
    for (long i = 0; i < 4 * n; i++) {
        long x = draw();
        sheets[i] = (struct timesheet){i % n, 20 + x % 31, x % 8 == 0};
    }
    start();
    for (struct timesheet *sheet = sheets; sheet < sheets + 4 * n; sheet++) {
        struct employee *employee = &employees[sheet->employee];
        int overtime = MAX(sheet->hours - 40, 0);
        double pay = (sheet->hours + overtime / 2.0) * employee->wage;
        if (sheet->nights) pay *= 1.2;
        employee->gross += cents(pay);
    }
    double withheld = 0;
    for (struct employee *employee = employees; employee < employees + n; employee++) {
        double pension = employee->enrolled ? cents(MIN(MAX(employee->gross * 0.05, 100), 500)) : 0;
        double due = cents(tax(employee->gross - pension));
        employee->net = employee->gross - pension - due;
        if (employee->net < 0) return 1;
        withheld += due;
        costs[employee->department] = costs[employee->department] + employee->gross + pension;
    }
    stop();
    double dearest = 0, total = 0;
    for (int d = 0; d < 40; d++) dearest = MAX(dearest, costs[d]);
    for (long i = 0; i < n; i++) total += employees[i].net;
    answer("withheld", withheld);
    answer("dearest", dearest);
    answer("answer", total);
}
