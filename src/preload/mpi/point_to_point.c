/* Sends, receives and probes. */
#include "config.h"

#include "preload/mpi/families.h"

static struct object *add_send(struct mpi_span *span, struct fields *fields, int64_t count,
                               MPI_Datatype type, int dest, int tag, MPI_Comm handle)
{
    struct object *comm = comm_find(span, handle);

    fields_add_object(fields, comm);
    fields_add_peer(fields, MPI_FIELD_PEER, world_rank(comm, dest));
    fields_add_known(fields, MPI_FIELD_TAG, tag);
    fields_add_known(fields, MPI_FIELD_BYTES, dest == MPI_PROC_NULL ? 0 : bytes_of(count, type));
    return comm;
}

void send_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, int dest, int tag,
                MPI_Comm comm)
{
    FIELDS(fields);

    span_begin(span, &fields, add_send(span, &fields, count, type, dest, tag, comm));
}

/* Begins the span, and keeps what its end or its completion will need. */
static void post_receive(struct mpi_span *span, struct fields *fields, struct object *comm,
                         int peer, int tag)
{
    span_begin(span, fields, comm);
    struct request *request = span->request;
    if (request) {
        request->peer = peer;
        request->tag = tag;
        if (peer == PEER_UNKNOWN && !request->comm)
            request->comm = object_hold(comm);
    } else {
        span->peer = peer;
        span->tag = tag;
        span->object = comm;
        if (peer == PEER_UNKNOWN)
            object_hold(comm);
    }
}

void receive_begin(struct mpi_span *span, int source, int tag, MPI_Comm handle)
{
    struct object *comm = comm_find(span, handle);
    int peer = world_rank(comm, source);
    FIELDS(fields);

    fields_add_object(&fields, comm);
    fields_add_peer(&fields, MPI_FIELD_PEER, peer);
    fields_add_known(&fields, MPI_FIELD_TAG, tag);
    post_receive(span, &fields, comm, peer, tag);
}

void sendrecv_begin(struct mpi_span *span, int64_t count, MPI_Datatype type, int dest, int tag,
                    int source, int receive_tag, MPI_Comm handle)
{
    FIELDS(fields);
    struct object *comm = add_send(span, &fields, count, type, dest, tag, handle);
    int peer = world_rank(comm, source);

    fields_add_peer(&fields, MPI_FIELD_SOURCE, peer);
    fields_add_known(&fields, MPI_FIELD_RECV_TAG, receive_tag);
    post_receive(span, &fields, comm, peer, receive_tag);
}

/* Adds what the begin lacks. */
static void add_status(const struct mpi_span *span, struct fields *fields, const MPI_Status *status,
                       bool is_truncated)
{
    bool is_second = span_operation(span) == MPI_OP_SENDRECV;

    if (span->peer == PEER_UNKNOWN)
        fields_add_peer(fields, is_second ? MPI_FIELD_SOURCE : MPI_FIELD_PEER,
                        world_rank(span->object, status->MPI_SOURCE));
    if (span->tag < 0 && span->peer != MPI_PEER_NONE)
        fields_add_known(fields, is_second ? MPI_FIELD_RECV_TAG : MPI_FIELD_TAG, status->MPI_TAG);
    if (is_truncated) /* the status then has no count */
        fields_add(fields, MPI_FIELD_TRUNCATED, 1);
    else
        fields_add_known(fields, is_second ? MPI_FIELD_RECEIVED : MPI_FIELD_BYTES,
                         span->peer == MPI_PEER_NONE ? 0 : status_bytes(status));
}

/* Keeps a matched message for its receive, which is told nothing but the handle. */
static void add_message(const struct mpi_span *span, struct fields *fields,
                        const MPI_Message *handle, const MPI_Status *status)
{
    if (*handle == MPI_MESSAGE_NO_PROC)
        return;
    struct object *comm = object_hold(span->object);
    tables_lock();
    struct request *message = request_allocate();
    if (message) {
        message->handle = (uintptr_t)*handle;
        message->place = handle;
        message->flags = 0;
        message->peer = world_rank(comm, status->MPI_SOURCE);
        message->tag = status->MPI_TAG;
        message->comm = comm;
        request_link(message);
        fields_add(fields, MPI_FIELD_MESSAGE, message->number);
    }
    tables_unlock();
    if (!message)
        object_release(comm);
}

void mprobe_end(struct mpi_span *span, int result, const MPI_Message *message,
                const MPI_Status *status)
{
    FIELDS(fields);

    if (result == MPI_SUCCESS || error_class(result) == MPI_ERR_TRUNCATE)
        add_status(span, &fields, status, result != MPI_SUCCESS);
    if (result == MPI_SUCCESS && message)
        add_message(span, &fields, message, status);
    if (span->peer == PEER_UNKNOWN)
        object_release(span->object);
    span_end_with(span, NULL, result, &fields);
}

void receive_end(struct mpi_span *span, int result, const MPI_Status *status)
{
    mprobe_end(span, result, NULL, status);
}

void iprobe_end(struct mpi_span *span, int result, const int *flag, MPI_Comm comm,
                const MPI_Message *message, const MPI_Status *status)
{
    FIELDS(fields);

    if (result != MPI_SUCCESS || !*flag) {
        poll_end(span, result, flag);
        return;
    }
    span->object = comm_find(span, comm);
    span->peer = PEER_UNKNOWN;
    span->tag = MPI_ANY_TAG;
    fields_add_object(&fields, span->object);
    add_status(span, &fields, status, false);
    if (message)
        add_message(span, &fields, message, status);
    span_end_with(span, NULL, result, &fields);
}

void mrecv_begin(struct mpi_span *span, const MPI_Message *handle)
{
    int peer = handle && *handle == MPI_MESSAGE_NO_PROC ? MPI_PEER_NONE : PEER_UNKNOWN;
    FIELDS(fields);

    tables_lock();
    struct request *message =
        handle && peer != MPI_PEER_NONE ? request_take((uintptr_t)*handle, handle) : NULL;
    tables_unlock();
    if (!message) {
        fields_add_peer(&fields, MPI_FIELD_PEER, peer);
        post_receive(span, &fields, NULL, peer, MPI_ANY_TAG);
        return;
    }
    if (message->comm && !message->comm->is_described && span_is_recorded(span))
        comm_describe(message->comm);
    fields_add_object(&fields, message->comm);
    fields_add_peer(&fields, MPI_FIELD_PEER, message->peer);
    fields_add_known(&fields, MPI_FIELD_TAG, message->tag);
    fields_add(&fields, MPI_FIELD_MESSAGE, message->number);
    post_receive(span, &fields, message->comm, message->peer, message->tag);
    request_release(message);
}
