/* The values that every benchmark records, and the check of what is read back. */
#ifndef BENCH_VALUES_H
#define BENCH_VALUES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define MAX_THREADS 256

struct pair {
    uint64_t number, pointer;
};

static bool values_are_random;

static _Noreturn void die(const char *reason)
{
    fprintf(stderr, "bench: %s\n", reason);
    exit(1);
}

/* Random values are 12 bits, and a 16-aligned pointer within 64 KiB. A state starts at 0. */
INLINE struct pair next_pair(uint64_t *state, bool random)
{
    const uint64_t base = 0x7f3a12340000;

    if (!random)
        return ++*state, (struct pair){*state, base + 16 * *state};
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (struct pair){*state >> 52, base + (*state >> 36 & 0xfff0)};
}

/* Every thread records the same sequence. */
struct check {
    uint64_t count;
    struct check_thread {
        uint64_t id, state, time;
    } threads[4096];
};

INLINE struct check_thread *find_thread(struct check *check, uint64_t id)
{
    size_t slot = ++id * 0x9e3779b97f4a7c15u >> 52;

    while (__builtin_expect(check->threads[slot].id != id, 0))
        if (check->threads[slot].id)
            slot = (slot + 1) % 4096;
        else
            check->threads[slot].id = id;
    return &check->threads[slot];
}

INLINE void check_next(struct check_thread *thread, uint64_t time, struct pair got, bool random)
{
    struct pair wanted = next_pair(&thread->state, random);

    if (got.number != wanted.number || got.pointer != wanted.pointer || time < thread->time)
        die("an event read back is not the one written");
    thread->time = time;
}

INLINE void check_event(struct check *check, uint64_t id, uint64_t time, struct pair got)
{
    check_next(find_thread(check, id), time, got, values_are_random);
    check->count++;
}

#endif
