/* What every twin shares. A twin takes its sizes from the environment, so that the compiler cannot
 * know them, and prints `name value` lines: `elapsed_ns`, then its program's states and views. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NEW(type, count) ((type *)zeroed(count, sizeof(type)))
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define MAX(a, b) ((b) > (a) ? (b) : (a))
#define SWAP(type, a, b) do { type held = a; a = b; b = held; } while (0)

/* An array's address is stored here, so that the compiler must finish its stores to the array
 * before the clock is read. */
static void *volatile escaped;

static inline void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        perror("calloc");
        exit(1);
    }
    escaped = memory;
    return memory;
}

static inline double parameter(const char *name) {
    const char *text = getenv(name);
    if (!text) {
        fprintf(stderr, "set the environment variable `%s`\n", name);
        exit(2);
    }
    return strtod(text, NULL);
}

/* The programs' random numbers. */
static inline long draw(void) {
    static uint64_t x = 1;
    return x = x * 48271 % 2147483647;
}

static inline double sum(const double *values, long count) {
    double total = 0;
    for (long i = 0; i < count; i++) total += values[i];
    return total;
}

/* The size, as a power of two, of an open-addressing table that is at most half full. */
static inline int table_bits(long keys) {
    int bits = 1;
    while (1L << bits < 2 * keys) bits++;
    return bits;
}

static inline long hash(uint64_t key, int bits) {
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static inline void answer(const char *name, double value) {
    printf("%s %.17g\n", name, value);
}

static struct timespec started;

static inline void start(void) {
    clock_gettime(CLOCK_MONOTONIC, &started);
}

static inline void stop(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    answer("elapsed_ns", (now.tv_sec - started.tv_sec) * 1e9 + (now.tv_nsec - started.tv_nsec));
}
