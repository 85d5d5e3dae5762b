/* Wrappers for the usual case of the commonest calls, which keep everything in registers. They
 * record what the general ones would, and pass any other case on to those. */
#include "config.h"

#include "base/cpu.h"
#include "preload/mpi/attached.h"
#include "preload/mpi/families.h"
#include "preload/mpi/parameters.h"

#define BIT(field) (1u << MPI_FIELD_##field)
#define ENVELOPE (BIT(COMM) | BIT(PEER) | BIT(TAG))
#define RECEIVED_FIELDS (BIT(PEER) | BIT(TAG) | BIT(BYTES) | BIT(REQUEST))

#define PUT(call, kind, slowly, set, ...)                                       \
    put_set(NULL, call, LITL_KIND_##kind, set, (const uint64_t[]){__VA_ARGS__}, \
            COUNT_OF(((const uint64_t[]){__VA_ARGS__})), slowly)
/* False if a pause has just begun, and so the call is one for the general wrapper. */
#define BEGIN(call, ...) PUT(call, BEGIN, put_unless_paused, __VA_ARGS__)

/* The way in, by the name MPI_X or PMPI_X. */
struct entry {
    enum call call;
    const struct hook *hook;
    uintptr_t pc, sp, fp;
};

/* A call that has begun. */
struct quick {
    enum call call;
    bool is_open;
    struct request *request;
};

ALWAYS_INLINE bool is_usual(void)
{
    return likely(!atomic_load_explicit(&attention, memory_order_relaxed)) && events_are_wanted();
}

ALWAYS_INLINE uint64_t site_of(struct entry entry)
{
    uint64_t site = known_site(entry.pc, 0);

    return likely(site < SITE_LIMIT)
               ? site
               : caller_find_site(&(struct caller){entry.pc, entry.sp, entry.fp}, entry.call);
}

/* With the lock. Null unless the trace has its members already. */
ALWAYS_INLINE const struct object *known_comm(MPI_Comm handle)
{
    const struct object *comm = *object_bucket(OBJECT_COMM, (uintptr_t)handle);

    while (unlikely(comm && comm->handle != (uintptr_t)handle))
        comm = comm->next;
    return likely(comm && atomic_load_explicit(&comm->is_described, memory_order_relaxed)) ? comm
                                                                                           : NULL;
}

static __attribute__((cold, noinline)) void end_failed(enum call call, struct request *request,
                                                       int result)
{
    struct mpi_span span = {.call = call, .flags = SPAN_SEEN | SPAN_RECORDED, .request = request};

    request_started(&span, result, NULL);
}

ALWAYS_INLINE void quick_leave(const struct quick *quick)
{
    if (quick->is_open)
        end_failed(quick->call, quick->request, MPI_LEFT_EARLY);
}

#define QUICK(entry) \
    struct quick quick __attribute__((cleanup(quick_leave))) = {(entry).call, false, NULL}

/* `handle` is null for a call that makes no request. */
ALWAYS_INLINE int quick_end(struct quick *quick, int result, const MPI_Request *handle)
{
    quick->is_open = false;
    if (unlikely(result != MPI_SUCCESS)) {
        end_failed(quick->call, quick->request, result);
        return result;
    }
    if (quick->request) {
        quick->request->handle = (uintptr_t)*handle;
        quick->request->place = handle;
        tables_lock();
        request_link(quick->request);
        tables_unlock();
    }
    put_set(NULL, quick->call, LITL_KIND_END, 0, NULL, 0, put_or_skip);
    return MPI_SUCCESS;
}

/* `bytes` is that of a send. False, with nothing done, if the case is not the usual one. */
ALWAYS_INLINE bool begin_message(struct quick *quick, struct entry entry, int64_t bytes, int rank,
                                 int tag, MPI_Comm handle)
{
    bool is_send = entry.call == CALL_Send || entry.call == CALL_Isend;
    bool is_immediate = entry.call == CALL_Isend || entry.call == CALL_Irecv;
    uint64_t site = site_of(entry);
    struct request *request = NULL;

    tables_lock();
    const struct object *comm = known_comm(handle);
    bool is_plain = comm && (unsigned)rank < (unsigned)comm->peer_count && (tag | bytes) >= 0 &&
                    (!is_immediate || (request = request_allocate()));
    tables_unlock();
    if (unlikely(!is_plain))
        return false;
    int64_t peer = comm->peers[rank];
    if (is_immediate) {
        request->operation = is_send ? MPI_OP_SEND : MPI_OP_RECEIVE;
        request->flags = REQUEST_ANNOUNCED | REQUEST_PLAIN;
        request->peer = (int)peer;
        request->tag = tag;
        request->comm = NULL;
    }
    bool is_put;
    if (is_send && is_immediate)
        is_put = BEGIN(entry.call, ENVELOPE | BIT(BYTES) | BIT(REQUEST), comm->id, peer, tag, bytes,
                       request->number, site);
    else if (is_send)
        is_put = BEGIN(entry.call, ENVELOPE | BIT(BYTES), comm->id, peer, tag, bytes, site);
    else if (is_immediate)
        is_put =
            BEGIN(entry.call, ENVELOPE | BIT(REQUEST), comm->id, peer, tag, request->number, site);
    else
        is_put = BEGIN(entry.call, ENVELOPE, comm->id, peer, tag, site);
    if (unlikely(!is_put)) {
        request_release(request);
        return false;
    }
    quick->request = request;
    return quick->is_open = true;
}

/* Each of these gives false, or true with the call made and its result set. */
#define NEXT_CALL(name) HOOK_NEXT(*entry.hook, PMPI_##name)

ALWAYS_INLINE bool try_Send(int *result, struct entry entry, const void *buf, int count,
                            MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    QUICK(entry);

    if (!begin_message(&quick, entry, bytes_of(count, type), dest, tag, comm))
        return false;
    *result = quick_end(&quick, NEXT_CALL(Send)(buf, count, type, dest, tag, comm), NULL);
    return true;
}

ALWAYS_INLINE bool try_Isend(int *result, struct entry entry, const void *buf, int count,
                             MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                             MPI_Request *request)
{
    QUICK(entry);

    if (!begin_message(&quick, entry, bytes_of(count, type), dest, tag, comm))
        return false;
    *result =
        quick_end(&quick, NEXT_CALL(Isend)(buf, count, type, dest, tag, comm, request), request);
    return true;
}

ALWAYS_INLINE bool try_Irecv(int *result, struct entry entry, void *buf, int count,
                             MPI_Datatype type, int source, int tag, MPI_Comm comm,
                             MPI_Request *request)
{
    QUICK(entry);

    if (!begin_message(&quick, entry, 0, source, tag, comm))
        return false;
    *result =
        quick_end(&quick, NEXT_CALL(Irecv)(buf, count, type, source, tag, comm, request), request);
    return true;
}

ALWAYS_INLINE bool try_Recv(int *result, struct entry entry, void *buf, int count,
                            MPI_Datatype type, int source, int tag, MPI_Comm comm,
                            MPI_Status *status)
{
    MPI_Status own;
    QUICK(entry);

    if (!begin_message(&quick, entry, 0, source, tag, comm))
        return false;
    status = status == MPI_STATUS_IGNORE ? &own : status;
    *result = NEXT_CALL(Recv)(buf, count, type, source, tag, comm, status);
    quick.is_open = false;
    if (likely(*result == MPI_SUCCESS))
        PUT(CALL_Recv, END, put_or_skip, BIT(BYTES), status_bytes(status));
    else /* it takes any peer and tag for those of the begin */
        receive_end(&(struct mpi_span){.call = CALL_Recv, .flags = SPAN_RECORDED}, *result, status);
    return true;
}

ALWAYS_INLINE bool try_Allreduce(int *result, struct entry entry, const void *sendbuf, void *buf,
                                 int count, MPI_Datatype type, MPI_Op op, MPI_Comm handle)
{
    int64_t bytes = bytes_of(count, type);
    uint64_t site = site_of(entry);
    QUICK(entry);

    tables_lock();
    const struct object *comm = known_comm(handle);
    tables_unlock();
    if (unlikely(!comm || bytes < 0 ||
                 !BEGIN(CALL_Allreduce, BIT(COMM) | BIT(BYTES) | BIT(RECEIVED), comm->id, bytes,
                        bytes, site)))
        return false;
    quick.is_open = true;
    *result = quick_end(&quick, NEXT_CALL(Allreduce)(sendbuf, buf, count, type, op, handle), NULL);
    return true;
}

ALWAYS_INLINE uint8_t *append(uint8_t *record, uint64_t time, litl_id_t id, const uint64_t *words,
                              size_t count)
{
    record = record_put_head(record, time, id, RECORD_NAMED, 8 * count);
    put_each_word(record, words, count);
    return record + 8 * count;
}

/* Records the completions and the end in one probe, and frees the requests. False if it cannot. */
ALWAYS_INLINE bool end_plain_wait(enum call call, const struct awaited *awaited, int count,
                                  const MPI_Status *statuses)
{
    litl_id_t sent = definition_id(EVENT_COMPLETE, LITL_KIND_EVENT, BIT(REQUEST));
    litl_id_t received = definition_id(EVENT_COMPLETE, LITL_KIND_EVENT, RECEIVED_FIELDS);
    litl_id_t end = definition_id(call, LITL_KIND_END, 0);
    struct litl_lane_ *lane = NULL;

    if (unlikely(!sent || !received || !end))
        return false;
    uint8_t *record = litl_open_(litl_key_(litl_gate_now_()), end, RECORD_NAMED,
                                 (size_t)count * (RECORD_HEAD + 32), &lane);
    if (unlikely(!record))
        return false;
    uint64_t time = record_time(record);
    for (int i = 0; i < count; i++) {
        const struct request *request = awaited[i].request;

        if (request && request->operation == MPI_OP_SEND)
            record = append(record, time, sent, (const uint64_t[]){request->number}, 1);
        else if (request)
            record = append(record, time, received,
                            (const uint64_t[]){request->peer, request->tag,
                                               status_bytes(&statuses[i]), request->number},
                            4);
    }
    litl_commit_(lane, append(record, time, end, NULL, 0));
    tables_lock();
    for (int i = 0; i < count; i++)
        if (awaited[i].request)
            request_free_number(awaited[i].request->number);
    tables_unlock();
    return true;
}

ALWAYS_INLINE bool try_wait(int *result, struct entry entry, int count, MPI_Request *handles,
                            MPI_Status *statuses)
{
    bool is_one = entry.call == CALL_Wait;
    unsigned flags = REQUEST_PLAIN;

    if (unlikely((unsigned)count - 1 >= WAIT_ROOM || !handles))
        return false;
    uint64_t site = site_of(entry);
    QUICK(entry);
    struct wait_record wait __attribute__((cleanup(wait_leave)));
    wait_start(&wait, is_one ? WAIT_ONE : WAIT_ALL, count, handles);
    wait.is_taken = true;
    struct awaited *awaited = wait.own_awaited;
    tables_lock();
    for (int i = 0; i < count; i++) {
        MPI_Request handle = handles[i];
        struct request *request =
            handle == MPI_REQUEST_NULL ? NULL : request_take((uintptr_t)handle, &handles[i]);

        awaited[i] = (struct awaited){handle, request};
        if (request)
            flags &= request->flags;
    }
    tables_unlock();
    bool is_put;
    if (!is_one)
        is_put = BEGIN(CALL_Waitall, BIT(REQUESTS), count, site);
    else if (awaited->request && awaited->request->flags & REQUEST_ANNOUNCED)
        is_put = BEGIN(CALL_Wait, BIT(REQUEST), awaited->request->number, site);
    else
        is_put = BEGIN(CALL_Wait, 0, site);
    if (unlikely(!is_put))
        return false;
    if (wait_ignores(is_one ? WAIT_ONE : WAIT_ALL, statuses))
        statuses = wait.own_statuses;
    quick.is_open = true;
    *result =
        is_one ? NEXT_CALL(Wait)(handles, statuses) : NEXT_CALL(Waitall)(count, handles, statuses);
    quick.is_open = false;
    if (likely(*result == MPI_SUCCESS && flags &&
               !atomic_load_explicit(&requests_may_be_cancelled, memory_order_relaxed) &&
               end_plain_wait(entry.call, awaited, count, statuses))) {
        wait.count = 0;
        return true;
    }
    wait.statuses = statuses;
    wait_end_all(&(struct mpi_span){.call = entry.call, .flags = SPAN_RECORDED}, &wait, *result,
                 NULL);
    return true;
}
#define try_Waitall try_wait
#define try_Wait(result, entry, ...) try_wait(result, entry, 1, __VA_ARGS__)

/* clang-format off */
#define QUICK_CALLS(each) \
    each(Send, sendbuf, count, type, dest, tag, comm) \
    each(Isend, sendbuf, count, type, dest, tag, comm, request) \
    each(Recv, buf, count, type, source, tag, comm, status) \
    each(Irecv, buf, count, type, source, tag, comm, request) \
    each(Wait, request, status) each(Waitall, number, requests, statuses) \
    each(Allreduce, sendbuf, buf, count, type, op, comm)
/* clang-format on */

#define WRAPPER(hooks, name, ...)                                                             \
    static __typeof__(PMPI_##name) *general_##hooks##_##name;                                 \
    static int quick_##hooks##_##name(TYPED(small, __VA_ARGS__))                              \
    {                                                                                         \
        const struct caller caller = CALLER();                                                \
        const struct entry entry = {CALL_##name, &(hooks)[CALL_##name], caller.pc, caller.sp, \
                                    caller.fp};                                               \
        int result;                                                                           \
                                                                                              \
        if (likely(is_usual() && try_##name(&result, entry, __VA_ARGS__)))                    \
            return result;                                                                    \
        return general_##hooks##_##name(__VA_ARGS__);                                         \
    }
#define WRAPPERS(...) WRAPPER(mpi_hooks, __VA_ARGS__) WRAPPER(pmpi_hooks, __VA_ARGS__)
QUICK_CALLS(WRAPPERS)

#define INSTALL(hooks, name)                                 \
    general_##hooks##_##name = (hooks)[CALL_##name].wrapper; \
    (hooks)[CALL_##name].wrapper = quick_##hooks##_##name;
#define INSTALL_BOTH(name, ...) INSTALL(mpi_hooks, name) INSTALL(pmpi_hooks, name)

void quick_calls_install(void)
{
    if (!LITL_HAVE_COUNTER_ || cpu_wants_portable())
        return;
    QUICK_CALLS(INSTALL_BOTH)
    /* Only the general one looks for requests from before an attach. */
    if (calls_are_attached) {
        mpi_hooks[CALL_Waitall].wrapper = general_mpi_hooks_Waitall;
        pmpi_hooks[CALL_Waitall].wrapper = general_pmpi_hooks_Waitall;
    }
}
