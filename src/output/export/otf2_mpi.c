/* MPI's messages, collectives and requests as OTF2's records, in the order that Score-P has them.
 */
#include "config.h"

#include "output/export/otf2_mpi.h"

#ifdef HAVE_OTF2

static const struct {
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role;
} collectives[MPI_OP_COMM_CREATE + 1] = {
#define COLLECTIVE(name, role) \
    [MPI_OP_##name] = {OTF2_COLLECTIVE_OP_##name, OTF2_REGION_ROLE_##role}
    COLLECTIVE(BARRIER, BARRIER),
    COLLECTIVE(BCAST, COLL_ONE2ALL),
    COLLECTIVE(GATHER, COLL_ALL2ONE),
    COLLECTIVE(GATHERV, COLL_ALL2ONE),
    COLLECTIVE(SCATTER, COLL_ONE2ALL),
    COLLECTIVE(SCATTERV, COLL_ONE2ALL),
    COLLECTIVE(ALLGATHER, COLL_ALL2ALL),
    COLLECTIVE(ALLGATHERV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALL, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLV, COLL_ALL2ALL),
    COLLECTIVE(ALLTOALLW, COLL_ALL2ALL),
    COLLECTIVE(ALLREDUCE, COLL_ALL2ALL),
    COLLECTIVE(REDUCE, COLL_ALL2ONE),
    COLLECTIVE(REDUCE_SCATTER, COLL_ALL2ALL),
    COLLECTIVE(REDUCE_SCATTER_BLOCK, COLL_ALL2ALL),
    COLLECTIVE(SCAN, COLL_OTHER),
    COLLECTIVE(EXSCAN, COLL_OTHER),
    [MPI_OP_NEIGHBOR_ALLGATHER] = {.role = OTF2_REGION_ROLE_COLL_OTHER},
    [MPI_OP_NEIGHBOR_ALLTOALL] = {.role = OTF2_REGION_ROLE_COLL_OTHER},
    [MPI_OP_COMM_CREATE] = {OTF2_COLLECTIVE_OP_CREATE_HANDLE, OTF2_REGION_ROLE_COLL_OTHER}};

struct otf2_role otf2_mpi_role(const struct definition *definition)
{
    unsigned operation = definition->operation;
    OTF2_RegionRole role = OTF2_REGION_ROLE_FUNCTION;

    if (operation < COUNT_OF(collectives) && collectives[operation].role)
        role = collectives[operation].role;
    else if (operation >= MPI_OP_SEND && operation <= MPI_OP_START)
        role = OTF2_REGION_ROLE_POINT2POINT;
    else if (operation >= MPI_OP_WIN_CREATE && operation <= MPI_OP_WIN_SYNC)
        role = OTF2_REGION_ROLE_RMA;
    else if (operation >= MPI_OP_FILE_OPEN && operation <= MPI_OP_FILE_OTHER)
        role = operation >= MPI_OP_FILE_READ && operation <= MPI_OP_FILE_SYNC
                   ? OTF2_REGION_ROLE_FILE_IO
                   : OTF2_REGION_ROLE_FILE_IO_METADATA;
    return (struct otf2_role){OTF2_PARADIGM_MPI, role};
}

struct otf2_request *otf2_start_request(const struct otf2_step *step, uint32_t object)
{
    struct otf2_calls *calls = step->otf2->calls;
    struct otf2_request *request =
        call_has(step->call, MPI_FIELD_REQUEST)
            ? otf2_entry(step->otf2, &calls->requests, step->call->values[MPI_FIELD_REQUEST].u,
                         sizeof *request)
            : NULL;

    if (request) {
        *request = (struct otf2_request){step->call->definition->operation, .id = calls->ids,
                                         .object = object};
        calls->ids += 2;
    }
    return request;
}

static uint32_t tag_of(const struct otf2_step *step, enum mpi_field field)
{
    return (uint32_t)call_number(step->call, field, 0);
}

static uint32_t peer_of(const struct otf2_step *step, const struct otf2_comm *comm,
                        enum mpi_field field)
{
    return otf2_rank_in(comm, call_number(step->call, field, MPI_PEER_NONE));
}

static bool post(const struct otf2_step *step, const struct otf2_comm *comm, unsigned operation)
{
    enum mpi_field source = operation == MPI_OP_SENDRECV ? MPI_FIELD_SOURCE : MPI_FIELD_PEER;
    uint32_t peer = peer_of(step, comm, MPI_FIELD_PEER);

    if (step->event->time <= step->flows->selection->from)
        return false;
    bool sends = operation != MPI_OP_RECEIVE && !flows_omit(step->flows, step->event, false) &&
                 peer != OTF2_UNDEFINED_UINT32;
    bool receives = operation != MPI_OP_SEND && !flows_omit(step->flows, step->event, true) &&
                    call_number(step->call, source, 0) != MPI_PEER_NONE;
    struct otf2_request *request = otf2_start_request(step, comm->reference);
    if (sends && !request)
        OTF2_RECORD(step, MpiSend, peer, comm->reference, tag_of(step, MPI_FIELD_TAG),
                    otf2_size(step, MPI_FIELD_BYTES));
    if (!request)
        return false;
    request->comm = comm;
    if ((request->has_send = sends))
        OTF2_RECORD(step, MpiIsend, peer, comm->reference, tag_of(step, MPI_FIELD_TAG),
                    otf2_size(step, MPI_FIELD_BYTES), request->id);
    if ((request->has_receive = receives))
        OTF2_RECORD(step, MpiIrecvRequest, request->id + 1);
    return sends || receives;
}

static void end_receive(const struct otf2_step *step, const struct otf2_comm *comm,
                        bool is_sendrecv)
{
    enum mpi_field size = is_sendrecv ? MPI_FIELD_RECEIVED : MPI_FIELD_BYTES;
    uint32_t peer = peer_of(step, comm, is_sendrecv ? MPI_FIELD_SOURCE : MPI_FIELD_PEER);

    if (!flows_omit(step->flows, step->event, true) && peer != OTF2_UNDEFINED_UINT32 &&
        (call_has(step->call, size) || call_has(step->call, MPI_FIELD_TRUNCATED)))
        OTF2_RECORD(step, MpiRecv, peer, comm->reference,
                    tag_of(step, is_sendrecv ? MPI_FIELD_RECV_TAG : MPI_FIELD_TAG),
                    otf2_size(step, size));
}

static uint32_t root_of(const struct otf2_step *step, const struct otf2_comm *comm)
{
    int64_t root = call_number(step->call, MPI_FIELD_ROOT, MPI_PEER_OUTSIDE);

    if (comm->is_inter && root == MPI_PEER_NONE)
        return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    return comm->is_inter && root == step->otf2->calls->rank->number ? OTF2_COLLECTIVE_ROOT_SELF
                                                                     : otf2_rank_in(comm, root);
}

static bool put_collective(const struct otf2_step *step, const struct otf2_comm *comm,
                           unsigned operation)
{
    struct otf2_request *request;

    if (step->event->kind == LITL_KIND_END) {
        if (step->call->own[0])
            OTF2_RECORD(step, MpiCollectiveEnd, collectives[operation].operation, comm->reference,
                        root_of(step, comm), otf2_size(step, MPI_FIELD_BYTES),
                        otf2_size(step, MPI_FIELD_RECEIVED));
        return false;
    }
    if (!otf2_shows_collective(step, comm))
        return false;
    if ((request = otf2_start_request(step, comm->reference))) {
        request->root = root_of(step, comm);
        request->sent = otf2_size(step, MPI_FIELD_BYTES);
        request->received = otf2_size(step, MPI_FIELD_RECEIVED);
        OTF2_RECORD(step, NonBlockingCollectiveRequest, request->id);
    } else if ((step->call->own[0] = step->call->has_begin)) {
        OTF2_RECORD(step, MpiCollectiveBegin);
    }
    return request;
}

static void end_messages(const struct otf2_step *step, const struct otf2_request *request,
                         unsigned how)
{
    uint32_t peer = peer_of(step, request->comm, MPI_FIELD_PEER);

    if (request->has_send && how == MPI_OP_CANCELLED)
        OTF2_RECORD(step, MpiRequestCancelled, request->id);
    else if (request->has_send)
        OTF2_RECORD(step, MpiIsendComplete, request->id);
    if (request->has_receive && how == MPI_OP_CANCELLED)
        OTF2_RECORD(step, MpiRequestCancelled, request->id + 1);
    else if (request->has_receive && how == MPI_OP_COMPLETE && peer != OTF2_UNDEFINED_UINT32 &&
             !flows_omit(step->flows, step->event, true))
        OTF2_RECORD(step, MpiIrecv, peer, request->object, tag_of(step, MPI_FIELD_TAG),
                    otf2_size(step, MPI_FIELD_BYTES), request->id + 1);
}

static bool end_request(const struct otf2_step *step, unsigned how)
{
    struct otf2_request *request = table_get(
        &step->otf2->calls->requests, (uint64_t)call_number(step->call, MPI_FIELD_REQUEST, -1));
    unsigned operation = request ? request->operation : MPI_OP_OTHER;

    if (operation == MPI_OP_OTHER)
        return false;
    request->operation = MPI_OP_OTHER;
    if (operation <= MPI_OP_SENDRECV) {
        end_messages(step, request, how);
        return (request->has_send || request->has_receive) &&
               !call_has(step->call, MPI_FIELD_ERROR);
    }
    if (operation < COUNT_OF(collectives))
        OTF2_RECORD(step, NonBlockingCollectiveComplete, collectives[operation].operation,
                    request->object, request->root, request->sent, request->received, request->id);
    else if (operation < MPI_OP_FILE_OPEN)
        OTF2_RECORD(step, RmaOpCompleteNonBlocking, request->object, request->id);
    else if (how == MPI_OP_CANCELLED)
        OTF2_RECORD(step, IoOperationCancelled, request->object, request->id);
    else
        OTF2_RECORD(step, IoOperationComplete, request->object,
                    (uint64_t)call_number(step->call, MPI_FIELD_BYTES, (int64_t)request->sent),
                    request->id);
    return !call_has(step->call, MPI_FIELD_ERROR);
}

bool otf2_mpi_put(const struct otf2_step *step)
{
    unsigned operation = step->call->definition->operation;
    bool is_end = step->event->kind == LITL_KIND_END;
    const struct otf2_comm *comm;

    if (!step->otf2->calls->rank)
        return false;
    /* The request's number now stands for one that has no record. */
    if (operation == MPI_OP_SKIPPED &&
        call_number(step->call, MPI_FIELD_OPERATION, 0) != MPI_OP_CANCEL)
        free(table_remove(&step->otf2->calls->requests,
                          (uint64_t)call_number(step->call, MPI_FIELD_REQUEST, -1)));
    if (operation >= MPI_OP_REQUEST_FREE && operation <= MPI_OP_CANCELLED)
        return !is_end && end_request(step, operation);
    if (operation >= MPI_OP_FILE_OPEN && operation <= MPI_OP_FILE_SYNC)
        otf2_put_mpi_file_call(step);
    if (operation >= MPI_OP_FILE_OPEN || !call_has(step->call, MPI_FIELD_COMM) ||
        !(comm = otf2_comm_of(step)))
        return false;
    if (operation >= MPI_OP_WIN_CREATE)
        otf2_put_window_call(step);
    else if (flows_is_collective(operation))
        return put_collective(step, comm, operation);
    else if (operation >= MPI_OP_SEND && operation <= MPI_OP_SENDRECV && !is_end)
        return post(step, comm, operation);
    else if ((operation == MPI_OP_RECEIVE || operation == MPI_OP_SENDRECV) &&
             !call_has(step->call, MPI_FIELD_REQUEST))
        end_receive(step, comm, operation == MPI_OP_SENDRECV);
    return operation == MPI_OP_COMM_MEMBERS;
}

#endif
