/* The twin of roster.aup. */
#include <limits.h>
#include "twin.h"

enum { WARDS = 6, WEEK = 168 };

struct nurse { int grade, ward; bool nights; int contract, week, total, free; };
struct shift { int start, length, ward, grade; bool night; int nurse; };

int main(void) {
    int staff = parameter("staff"), days = parameter("days"), rest = parameter("rest"), count = 0;
    struct nurse *nurses = NEW(struct nurse, staff);
    struct shift *shifts = NEW(struct shift, days * 3 * (staff / 5));
    for (int i = 0; i < staff; i++) {
        long x = draw();
        nurses[i] = (struct nurse){x % 3, i % WARDS, x % 5 < 3, x % 4 == 0 ? 24 : 40, 0, 0, 0};
    }
    for (int day = 0; day < days; day++) {
        for (int turn = 0; turn < 3; turn++) {
            for (int i = 0; i < staff / 5; i++) {
                long x = draw();
                shifts[count++] = (struct shift){
                    day * 24 + 6 + turn * 8, x % 7 == 0 ? 6 : 8, i % WARDS, MAX(x % 5 - 2, 0), turn == 2, -1};
            }
        }
    }
    start();
    int monday = 0;
    for (struct shift *shift = shifts; shift < shifts + count; shift++) {
        if (shift->start >= monday + WEEK) {
            monday += WEEK;
            for (int i = 0; i < staff; i++) nurses[i].week = 0;
        }
        int best = INT_MAX;
        for (int i = 0; i < staff; i++) {
            struct nurse *nurse = &nurses[i];
            if (nurse->free > shift->start || nurse->grade < shift->grade) continue;
            if ((shift->night && !nurse->nights) || nurse->week + shift->length > nurse->contract) continue;
            int score = nurse->total + (nurse->ward == shift->ward ? 0 : 16);
            if (score < best) {
                best = score;
                shift->nurse = i;
            }
        }
        if (shift->nurse >= 0) {
            struct nurse *chosen = &nurses[shift->nurse];
            chosen->week += shift->length;
            chosen->total += shift->length;
            chosen->free = shift->start + shift->length + rest;
        }
    }
    stop();
    long unfilled = 0, total = 0;
    for (int i = 0; i < count; i++) {
        unfilled += shifts[i].nurse < 0;
        total += (shifts[i].nurse + 1) * (i % 97 + 1);
    }
    answer("unfilled", unfilled);
    answer("answer", total);
}
