/* Workers that run the same code on shares of the processes, and exchange bytes: the ranks of an
 * MPI job, or threads. All have the same byte order and word size. Worker 0 shows the result. */
#ifndef BASE_WORKERS_H
#define BASE_WORKERS_H

#include <string.h>

#include "base/report.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct packet {
    VEC(uint8_t) bytes;
    size_t at;       /* how far it has been read */
    bool has_failed; /* for lack of memory, which the exchange reports */
};

static inline void packet_put(struct packet *packet, const void *data, size_t size)
{
    if (!vec_reserve(&packet->bytes, packet->bytes.count + size)) {
        packet->has_failed = true;
    } else if (size) {
        memcpy(packet->bytes.items + packet->bytes.count, data, size);
        packet->bytes.count += size;
    }
}

/* Gives the next bytes, which are not aligned, or null if fewer are left. */
static inline const void *packet_view(struct packet *packet, size_t size)
{
    if (!packet->bytes.items || packet->bytes.count - packet->at < size)
        return NULL;
    packet->at += size;
    return packet->bytes.items + packet->at - size;
}

static inline bool packet_take(struct packet *packet, void *to, size_t size)
{
    const void *data = packet_view(packet, size);

    if (data && size)
        memcpy(to, data, size);
    return data || !size;
}

struct workers {
    unsigned index, count;
    struct packet *to, *from; /* one for each worker, itself included */
    struct report *report;    /* this worker's; its messages reach the user through worker 0's */
    int (*exchange)(struct workers *workers, int result);
    void *transport;
};

/* Delivers every `to` as its receiver's `from`, and empties it. All workers call it equally often,
 * with their result so far. If any has failed, all get the failure of the first that has, and must
 * exchange no more. */
static inline int workers_exchange(struct workers *workers, int result)
{
    return workers->exchange(workers, result);
}

/* A worker's share of `total` things is those from its first up to the next worker's first. */
static inline size_t workers_first(const struct workers *workers, unsigned worker, size_t total)
{
    return (size_t)(((uint64_t)worker * total + workers->count - 1) / workers->count);
}

static inline unsigned workers_owner(const struct workers *workers, size_t item, size_t total)
{
    return (unsigned)((uint64_t)item * workers->count / total);
}

/* Runs `work` as up to `threads` workers, of which the caller is worker 0. One that fails may just
 * return: the others' next exchange fails. Messages reach `report` at the end, by worker. */
int workers_run_threads(unsigned threads, int (*work)(struct workers *workers, void *context),
                        void *context, struct report *report);

#endif
