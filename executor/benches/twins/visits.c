/* The twin of visits.aup. */
#include "twin.h"

int main(void) {
    long n = parameter("n"), count = parameter("users");
    struct click { int user, time; } *clicks = NEW(struct click, n);
    struct user { bool seen; int latest, visits, seconds; } *users = NEW(struct user, count);
    for (long i = 0; i < n; i++) clicks[i] = (struct click){draw() % count, i * 1000 / count};
    start();
    for (struct click *click = clicks; click < clicks + n; click++) {
        struct user *user = &users[click->user];
        int silence = click->time - user->latest;
        if (user->seen && silence < 1800) user->seconds += silence;
        else user->visits++;
        user->seen = true;
        user->latest = click->time;
    }
    stop();
    double total = 0;
    for (struct user *user = users; user < users + count; user++) {
        if (user->seen) total += (double)user->seconds / user->visits;
    }
    answer("answer", total);
}
