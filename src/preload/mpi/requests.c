/* Keeps the table of requests. */
#include "config.h"

#include "preload/mpi/requests.h"

#define MOST_CANDIDATES 32 /* of those that share a handle, so that thousands stay quick */

static struct request_chunk no_chunk = {.taken = UINT64_MAX};
static struct request_bucket no_bucket;
struct requests open_requests = {.chunks = &no_chunk, .buckets = &no_bucket};

/* Doubles the room for chunks, and keeps four buckets for each request. */
static bool grow(size_t room)
{
    struct requests old = open_requests;
    struct request_chunk *chunks = tables_allocate(room * sizeof *chunks);
    size_t bucket_count = room * CHUNK_REQUESTS * 4;
    struct request_bucket *buckets = tables_allocate(bucket_count * sizeof *buckets);

    if (!chunks || !buckets) {
        tables_free(chunks);
        tables_free(buckets);
        return false;
    }
    memcpy(chunks, old.chunks, old.chunk_count * sizeof *chunks);
    open_requests.chunks = chunks;
    open_requests.buckets = buckets;
    open_requests.bucket_mask = bucket_count - 1;
    for (size_t i = 0; i <= old.bucket_mask; i++)
        for (struct request *request = old.buckets[i].first, *next; request; request = next) {
            next = request->next;
            request_link(request);
        }
    if (old.chunk_count) {
        tables_free(old.chunks);
        tables_free(old.buckets);
    }
    return true;
}

static bool add_chunk(void)
{
    size_t count = open_requests.chunk_count;
    struct request *requests = tables_allocate(CHUNK_REQUESTS * sizeof *requests);

    if (!requests || (!(count & (count - 1)) && !grow(count ? 2 * count : 1))) {
        tables_free(requests);
        return false;
    }
    for (size_t i = 0; i < CHUNK_REQUESTS; i++)
        requests[i].number = (uint32_t)(count * CHUNK_REQUESTS + i);
    open_requests.chunks[open_requests.chunk_count++] = (struct request_chunk){0, requests};
    return true;
}

struct request *request_allocate_slowly(void)
{
    size_t at = open_requests.first_free_chunk;

    while (at < open_requests.chunk_count && open_requests.chunks[at].taken == UINT64_MAX)
        at++;
    if (at == open_requests.chunk_count && !add_chunk())
        return NULL;
    open_requests.first_free_chunk = at;
    struct request_chunk *chunk = &open_requests.chunks[at];
    struct request *request = &chunk->requests[__builtin_ctzll(~chunk->taken)];
    chunk->taken |= chunk->taken + 1;
    return request;
}

static struct request *search(uintptr_t handle, const void *place, struct request **before)
{
    struct request *found = NULL, *previous = NULL;
    unsigned candidates = 0;

    for (struct request *request = request_bucket(handle)->first; request;
         previous = request, request = request->next) {
        if (request->handle != handle)
            continue;
        if (!found || request->place == place) {
            found = request;
            *before = previous;
        }
        if (request->place == place || ++candidates == MOST_CANDIDATES)
            break;
    }
    return found;
}

struct request *request_find(uintptr_t handle, const void *place)
{
    struct request *before;

    return search(handle, place, &before);
}

struct request *request_take_slowly(uintptr_t handle, const void *place)
{
    struct request_bucket *bucket = request_bucket(handle);
    struct request *before = NULL, *request = search(handle, place, &before);

    if (!request)
        return NULL;
    *(before ? &before->next : &bucket->first) = request->next;
    if (bucket->last == request)
        bucket->last = before;
    return request;
}

void request_release(struct request *request)
{
    if (!request)
        return;
    if (request->comm)
        object_release(request->comm);
    tables_lock();
    request_free_number(request->number);
    tables_unlock();
}

void request_prepare(struct mpi_span *span, struct fields *fields, struct object *comm)
{
    tables_lock();
    struct request *request = span->request = request_allocate();
    tables_unlock();
    if (!request)
        return;
    fields_add(fields, MPI_FIELD_REQUEST, request->number);
    request->operation = span_operation(span);
    request->flags = REQUEST_ANNOUNCED;
    request->comm = NULL;
    if (call_types[span->call].form == PERSISTENT) {
        request->flags = REQUEST_PERSISTENT | REQUEST_INACTIVE;
        request->fields = *fields;
        request->comm = object_hold(comm);
    }
}

void request_keep(struct mpi_span *span, int result, const MPI_Request *handle)
{
    struct request *request = span->request;

    if (result != MPI_SUCCESS || !request) {
        request_release(request);
        return;
    }
    request->handle = (uintptr_t)*handle;
    request->place = handle;
    tables_lock();
    request_link(request);
    tables_unlock();
}

void request_started(struct mpi_span *span, int result, const MPI_Request *handle)
{
    request_keep(span, result, handle);
    span_end(span, result);
}

void requests_forget(void)
{
    struct request *all = NULL;

    tables_lock();
    for (size_t i = 0; i <= open_requests.bucket_mask; i++)
        for (struct request *request; (request = open_requests.buckets[i].first); all = request) {
            open_requests.buckets[i].first = request->next;
            request->next = all;
        }
    tables_unlock();
    for (struct request *next; all; all = next) {
        next = all->next;
        request_release(all);
    }
}
