/* What writers say that they have recorded, in a file that outlives them.
 *
 * Every event holds a writer, that writer's sequence number and a check value. A writer is a
 * thread or a signal handler. This header needs no library, so that old binaries can use it. */
#ifndef RELIABILITY_LEDGER_H
#define RELIABILITY_LEDGER_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_WRITERS (1 << 17)
#define EVENT_CODE 42

struct ledger {
    _Atomic uint64_t writer_count;
    struct {
        _Atomic uint64_t begun, returned; /* probes */
    } writers[MAX_WRITERS];
};

/* Maps the ledger of the working folder, and creates it if need be. */
static inline struct ledger *ledger_map(void)
{
    int fd = open("ledger", O_RDWR | O_CREAT, 0666);
    void *start =
        fd < 0 || ftruncate(fd, sizeof(struct ledger))
            ? MAP_FAILED
            : mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (start == MAP_FAILED)
        abort();
    close(fd);
    return start;
}

/* Call before a probe. Returns its sequence number. */
static inline uint64_t ledger_begin(struct ledger *book, uint64_t writer)
{
    uint64_t count = book->writer_count;

    while (count <= writer &&
           !atomic_compare_exchange_weak(&book->writer_count, &count, writer + 1))
        continue;
    return atomic_fetch_add_explicit(&book->writers[writer].begun, 1, memory_order_relaxed);
}

static inline void ledger_end(struct ledger *book, uint64_t writer)
{
    /* Release: whoever sees the count also sees the event. */
    atomic_fetch_add_explicit(&book->writers[writer].returned, 1, memory_order_release);
}

/* `filler` is how many bytes follow the three values. */
static inline uint64_t check_value(uint64_t writer, uint64_t sequence, uint64_t filler)
{
    uint64_t value = ((writer << 40 ^ sequence) + 1) * 0x9e3779b97f4a7c15u + filler;

    value = (value ^ value >> 31) * 0xbf58476d1ce4e5b9u;
    return value ^ value >> 29;
}

/* A byte of the filler, by its distance from the end. */
static inline char filler_byte(size_t from_end)
{
    return (char)('a' + from_end % 23);
}

#endif
