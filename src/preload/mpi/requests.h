/* The requests and the matched messages that are open, by their handles.
 *
 * Several may share a handle: MPIs have one for all that are complete from the start. */
#ifndef PRELOAD_MPI_REQUESTS_H
#define PRELOAD_MPI_REQUESTS_H

#include "preload/mpi/objects.h"

#pragma GCC visibility push(hidden)

enum request_flag {
    REQUEST_ANNOUNCED = 1, /* it has started, and no event has completed it */
    REQUEST_PERSISTENT = 2,
    REQUEST_INACTIVE = 4,
    REQUEST_PLAIN = 8 /* one message, with no wildcard */
};

struct request {
    struct request *next; /* in its bucket, from the oldest */
    uintptr_t handle;
    const void *place; /* where the program was given the handle */
    uint32_t number;
    uint8_t operation, flags;
    int peer, tag;        /* of a receive, as it was posted */
    struct object *comm;  /* held, if a wildcard or a later start needs it; else null */
    struct fields fields; /* of each start, if it is persistent */
};

/* The lowest free number is taken, so that a loop repeats them. */
#define CHUNK_REQUESTS 64
struct request_chunk {
    uint64_t taken;
    struct request *requests;
};

struct request_bucket {
    struct request *first, *last;
};

extern struct requests {
    struct request_chunk *chunks;
    size_t chunk_count, first_free_chunk; /* none before that one has room */
    struct request_bucket *buckets;
    size_t bucket_mask;
} open_requests;

/* Those from here to request_find need the lock. */

/* Null when out of memory. */
struct request *request_allocate_slowly(void);

ALWAYS_INLINE struct request *request_allocate(void)
{
    struct request_chunk *chunk = &open_requests.chunks[open_requests.first_free_chunk];
    uint64_t taken = chunk->taken;

    if (unlikely(taken == UINT64_MAX))
        return request_allocate_slowly();
    chunk->taken = taken | (taken + 1);
    return &chunk->requests[__builtin_ctzll(~taken)];
}

ALWAYS_INLINE void request_free_number(uint32_t number)
{
    size_t chunk = number / CHUNK_REQUESTS;

    open_requests.chunks[chunk].taken &= ~((uint64_t)1 << number % CHUNK_REQUESTS);
    if (unlikely(chunk < open_requests.first_free_chunk))
        open_requests.first_free_chunk = chunk;
}

ALWAYS_INLINE struct request_bucket *request_bucket(uintptr_t handle)
{
    return &open_requests.buckets[handle_hash(handle) & open_requests.bucket_mask];
}

ALWAYS_INLINE void request_link(struct request *request)
{
    struct request_bucket *bucket = request_bucket(request->handle);

    request->next = NULL;
    if (likely(!bucket->first))
        bucket->first = request;
    else
        bucket->last->next = request;
    bucket->last = request;
}

struct request *request_take_slowly(uintptr_t handle, const void *place);

/* Unlinks the handle's request, or gives null. Of several, it prefers the one from that place. */
ALWAYS_INLINE struct request *request_take(uintptr_t handle, const void *place)
{
    struct request_bucket *bucket = request_bucket(handle);
    struct request *request = bucket->first;

    if (unlikely(!request || request->handle != handle ||
                 (request->next && request->place != place)))
        return request_take_slowly(handle, place);
    bucket->first = request->next;
    return request;
}

/* The same, but it stays linked. */
struct request *request_find(uintptr_t handle, const void *place);

/* For one that is not linked. It may be null. */
void request_release(struct request *request);

/* Releases all that are linked. */
void requests_forget(void);

/* Gives the span a new request, and adds that to the fields of its begin. */
void request_prepare(struct mpi_span *span, struct fields *fields, struct object *comm);

/* After the call: links the span's request under its handle, or drops it if the call has failed. */
void request_keep(struct mpi_span *span, int result, const MPI_Request *handle);

/* That, and the end of the span. */
void request_started(struct mpi_span *span, int result, const MPI_Request *handle);

#pragma GCC visibility pop

#endif
