/* Waits and tests, and the other calls on requests that exist. */
#include "config.h"

#include "preload/mpi/attached.h"
#include "preload/mpi/families.h"

/* Room for a long array's `awaited`, and then its statuses. The largest is kept for the next. */
struct scratch {
    size_t room;
    struct awaited awaited[];
};
static struct scratch *spare;

atomic_bool requests_may_be_cancelled;

static struct scratch *scratch_take(size_t count)
{
    tables_lock();
    struct scratch *scratch = spare;
    spare = NULL;
    tables_unlock();
    if (scratch && scratch->room >= count)
        return scratch;
    tables_free(scratch);
    count += count / 2;
    if ((scratch = tables_allocate(sizeof *scratch +
                                   count * (sizeof(struct awaited) + sizeof(MPI_Status)))))
        scratch->room = count;
    return scratch;
}

/* With the lock. Readers must not take the requests that the trace has for those of this call. */
static bool has_unknown_request(const struct wait_record *wait)
{
    for (int i = 0; i < wait->count; i++) {
        MPI_Request handle = wait->handles[i];
        const struct request *request = wait->is_taken || handle == MPI_REQUEST_NULL
                                            ? wait->awaited[i].request
                                            : request_find((uintptr_t)handle, &wait->handles[i]);

        if (!request && handle != MPI_REQUEST_NULL)
            return true;
    }
    return false;
}

MPI_Status *wait_begin(struct mpi_span *span, struct wait_record *wait, enum wait_shape shape,
                       int count, const MPI_Request *handles, MPI_Status *statuses)
{
    bool is_poll = span_operation(span) == MPI_OP_TEST;
    MPI_Status *own = wait->own_statuses;
    FIELDS(fields);

    wait_start(wait, shape, handles ? MAX(count, 0) : 0, handles);
    if (wait->count > WAIT_ROOM && (wait->scratch = scratch_take((size_t)count))) {
        wait->awaited = wait->scratch->awaited;
        own = (MPI_Status *)(wait->awaited + wait->scratch->room);
    } else if (wait->count > WAIT_ROOM) {
        wait->count = 0;
    }
    /* Once the call has freed a handle, another thread may be given the same. */
    wait->is_taken = tables_are_shared || (!is_poll && shape == WAIT_ONE);
    tables_lock();
    for (int i = 0; i < wait->count; i++)
        wait->awaited[i] =
            (struct awaited){handles[i], wait->is_taken && handles[i] != MPI_REQUEST_NULL
                                             ? request_take((uintptr_t)handles[i], &handles[i])
                                             : NULL};
    bool has_unknown = unlikely(calls_are_attached) && !is_poll && has_unknown_request(wait);
    tables_unlock();

    if (shape != WAIT_ONE)
        fields_add_known(&fields, MPI_FIELD_REQUESTS, has_unknown ? -1 : count);
    else if (wait->count && wait->awaited->request &&
             wait->awaited->request->flags & REQUEST_ANNOUNCED)
        fields_add(&fields, MPI_FIELD_REQUEST, wait->awaited->request->number);
    if (is_poll)
        poll_begin(span);
    else
        span_begin(span, &fields, NULL);
    if (wait->count && wait_ignores(shape, statuses))
        statuses = own;
    return wait->statuses = statuses;
}

void wait_clean_up(struct wait_record *wait)
{
    struct scratch *smaller = wait->scratch;

    tables_lock();
    for (int i = 0; wait->is_taken && i < wait->count; i++) {
        struct request *request = wait->awaited[i].request;

        if (request && wait->handles[i] == wait->awaited[i].handle) {
            request_link(request);
            wait->awaited[i].request = NULL;
        }
    }
    tables_unlock();
    /* After an exception. */
    for (int i = 0; i < wait->count; i++)
        if (wait->handles[i] != wait->awaited[i].handle) {
            const struct awaited *gone = &wait->awaited[i];

            request_release(wait->is_taken
                                ? gone->request
                                : request_take((uintptr_t)gone->handle, &wait->handles[i]));
        }
    wait->count = 0;
    if (!smaller)
        return;
    tables_lock();
    if (!spare || spare->room < smaller->room) {
        smaller = spare;
        spare = wait->scratch;
    }
    tables_unlock();
    if (smaller)
        tables_free(smaller);
}

static bool is_cancelled(const MPI_Status *status)
{
    int flag = 0;

    return requests_may_be_cancelled && mpi.Test_cancelled(status, &flag) == MPI_SUCCESS && flag;
}

/* MPICH leaves in the status of an MPI_Isendrecv what an earlier request had there. */
static bool status_is_filled(const struct request *request)
{
#ifdef MPICH_NUMVERSION
    return request->operation != MPI_OP_SENDRECV;
#else
    (void)request;
    return true;
#endif
}

ALWAYS_INLINE void add_received(struct fields *fields, const struct request *request,
                                const MPI_Status *status, int error)
{
    bool is_told = status_is_filled(request) && request->peer != MPI_PEER_NONE;

    fields_add_peer(fields, MPI_FIELD_PEER,
                    request->peer == PEER_UNKNOWN && is_told
                        ? world_rank(request->comm, status->MPI_SOURCE)
                        : request->peer);
    fields_add_known(fields, MPI_FIELD_TAG,
                     request->tag < 0 && is_told ? status->MPI_TAG : request->tag);
    if (error) /* the status then has no count */
        fields_add(fields, MPI_FIELD_TRUNCATED, 1);
    else if (is_told || request->peer == MPI_PEER_NONE)
        fields_add_known(fields, MPI_FIELD_BYTES, is_told ? status_bytes(status) : 0);
}

ALWAYS_INLINE void put_instant(bool is_recorded, struct stamp *stamp, unsigned event,
                               const struct fields *fields)
{
    if (is_recorded)
        put_event(stamp, event, LITL_KIND_EVENT, fields);
    else
        skipped_take(event, LITL_KIND_EVENT, fields->set, fields->words);
}

ALWAYS_INLINE void put_completion(bool is_recorded, struct stamp *stamp,
                                  const struct request *request, const MPI_Status *status,
                                  int error)
{
    bool has_data = status && (!error || error == MPI_ERR_TRUNCATE);
    bool was_cancelled = has_data && is_cancelled(status);
    FIELDS(fields);

    switch (has_data && !was_cancelled ? request->operation : MPI_OP_OTHER) {
    case MPI_OP_RECEIVE:
    case MPI_OP_SENDRECV:
    case MPI_OP_PARTITIONED_RECEIVE:
        add_received(&fields, request, status, error);
        break;
    case MPI_OP_FILE_READ:
    case MPI_OP_FILE_READ_ALL:
        fields_add_known(&fields, MPI_FIELD_BYTES, error ? -1 : status_bytes(status));
        break;
    default:
        break;
    }
    fields_add(&fields, MPI_FIELD_REQUEST, request->number);
    if (error)
        fields_add(&fields, MPI_FIELD_ERROR, error);
    put_instant(is_recorded, stamp, was_cancelled ? EVENT_CANCELLED : EVENT_COMPLETE, &fields);
}

static __attribute__((cold, noinline)) void put_rare_completion(const struct mpi_span *span,
                                                                struct stamp *stamp,
                                                                const struct request *request,
                                                                const MPI_Status *status, int error)
{
    put_completion(span_is_recorded(span), stamp, request, status, error);
}

/* The request stays, but a program that has seen its status may free it without a wait. */
void get_status_end(struct mpi_span *span, int result, MPI_Request handle, const int *flag,
                    const MPI_Status *status)
{
    if (result == MPI_SUCCESS && *flag) {
        tables_lock();
        struct request *request = request_find((uintptr_t)handle, NULL);
        bool is_news = request && request->flags & REQUEST_ANNOUNCED;
        if (is_news)
            request->flags &= (uint8_t) ~(REQUEST_ANNOUNCED | REQUEST_PLAIN);
        tables_unlock();
        if (is_news)
            put_rare_completion(span, NULL, request, status, MPI_SUCCESS);
    }
    poll_end(span, result, flag);
}

/* False if there was nothing to complete. `error` is a class, and `status` may be null. */
static bool complete(const struct mpi_span *span, struct wait_record *wait, struct stamp *stamp,
                     int index, const MPI_Status *status, int error)
{
    struct awaited *awaited = &wait->awaited[index];
    MPI_Request handle = awaited->handle;

    if (handle == MPI_REQUEST_NULL)
        return false;
    struct request *request =
        wait->is_taken ? awaited->request : request_take((uintptr_t)handle, &wait->handles[index]);
    *awaited = (struct awaited){wait->handles[index], NULL};
    if (!request)
        return true;
    bool was_active = !(request->flags & REQUEST_INACTIVE);
    if (likely(request->flags & REQUEST_ANNOUNCED && span_is_recorded(span) && !error))
        put_completion(true, stamp, request, status, MPI_SUCCESS);
    else if (request->flags & REQUEST_ANNOUNCED)
        put_rare_completion(span, stamp, request, status, error);
    if (request->flags & REQUEST_PERSISTENT && awaited->handle == handle) {
        request->flags = REQUEST_PERSISTENT | REQUEST_INACTIVE;
        tables_lock();
        request_link(request);
        tables_unlock();
    } else {
        request_release(request);
    }
    return was_active;
}

/* `indices` is null for all in order. `listed` holds only if the call has succeeded, or has put its
 * errors in the statuses. */
static void end_wait(struct mpi_span *span, struct wait_record *wait, int result, int listed,
                     const int *indices)
{
    int class = result == MPI_SUCCESS ? MPI_SUCCESS : error_class(result);
    bool has_errors = class == MPI_ERR_IN_STATUS && wait->shape >= WAIT_ALL, has_found = false;
    struct stamp stamp = {0};
    FIELDS(fields);

    if (class && !has_errors && (class != MPI_ERR_TRUNCATE || wait->shape >= WAIT_ALL))
        listed = 0;
    for (int i = 0; i < listed; i++) {
        const MPI_Status *status = &wait->statuses[i];
        int index = indices ? indices[i] : i;
        int error = has_errors ? error_class(status->MPI_ERROR) : class;

        if (index >= 0 && index < wait->count && error != MPI_ERR_PENDING)
            has_found |= complete(span, wait, &stamp, index, status, error);
    }
    for (int i = 0; class && i < wait->count; i++)
        if (wait->handles[i] != wait->awaited[i].handle)
            complete(span, wait, &stamp, i, NULL, class);
    if (!class && !has_found && span_operation(span) == MPI_OP_TEST)
        poll_end_fruitless(span);
    else
        span_end_with(span, &stamp, result, &fields);
    if (!wait->is_taken && !wait->scratch)
        wait->count = 0;
}

void wait_end_all(struct mpi_span *span, struct wait_record *wait, int result, const int *flag)
{
    end_wait(span, wait, result, result != MPI_SUCCESS || !flag || *flag ? wait->count : 0, NULL);
}

void wait_end_some(struct mpi_span *span, struct wait_record *wait, int result, const int *count,
                   const int *indices)
{
    int listed = count && result == MPI_SUCCESS ? *count : 1;

    if (wait->shape == WAIT_SOME && result != MPI_SUCCESS)
        listed = count && error_class(result) == MPI_ERR_IN_STATUS ? *count : 0;
    end_wait(span, wait, result, MIN(listed, wait->shape == WAIT_ANY ? 1 : wait->count), indices);
}

/* The starts come before the call, as the begin of a send does: its message may be received before
 * the call returns. */
void start_begin(struct mpi_span *span, int count, const MPI_Request *handles)
{
    struct stamp stamp = {0};

    plain_begin(span);
    for (int i = 0; handles && i < count; i++) {
        tables_lock();
        struct request *request = request_find((uintptr_t)handles[i], &handles[i]);
        tables_unlock();
        if (!request || !(request->flags & REQUEST_INACTIVE))
            continue;
        request->flags = REQUEST_PERSISTENT | REQUEST_ANNOUNCED;
        if (request->comm && !request->comm->is_described && span_is_recorded(span))
            comm_describe(request->comm);
        put_instant(span_is_recorded(span), &stamp, EVENT_START + request->operation,
                    &request->fields);
    }
}

static void add_request(struct fields *fields, const struct request *request)
{
    if (request && request->flags & (REQUEST_ANNOUNCED | REQUEST_PERSISTENT))
        fields_add(fields, MPI_FIELD_REQUEST, request->number);
}

void cancel_begin(struct mpi_span *span, const MPI_Request *handle)
{
    FIELDS(fields);

    requests_may_be_cancelled = true;
    tables_lock();
    add_request(&fields, handle ? request_find((uintptr_t)*handle, handle) : NULL);
    tables_unlock();
    span_begin(span, &fields, NULL);
}

void request_free_begin(struct mpi_span *span, const MPI_Request *handle)
{
    FIELDS(fields);

    tables_lock();
    span->request = handle ? request_take((uintptr_t)*handle, handle) : NULL;
    tables_unlock();
    add_request(&fields, span->request);
    span_begin(span, &fields, NULL);
}

void request_free_end(struct mpi_span *span, int result)
{
    span_end(span, result);
    if (result == MPI_SUCCESS || !span->request) {
        request_release(span->request);
        return;
    }
    tables_lock();
    request_link(span->request);
    tables_unlock();
}
