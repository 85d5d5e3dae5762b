/* MPI's one-sided calls as OTF2's RMA records. */
#include "config.h"

#include "output/export/otf2_mpi.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef HAVE_OTF2

#define ALL_TARGETS OTF2_UNDEFINED_UINT32
#define FULL_SYNC (OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY)

struct window {
    OTF2_RmaWinRef reference;

    const struct mpi_rank *rank; /* whose state the rest is */
    OTF2_GroupRef exposed, accessed;
    VEC(struct transfer {
        uint32_t target;
        uint64_t id;
    })
    open;
};

/* Null if the call has none. */
static struct window *window_of(const struct otf2_step *step, const struct otf2_comm *comm)
{
    struct otf2 *otf2 = step->otf2;
    struct otf2_call_globals *calls = otf2_call_globals(otf2);
    int64_t id = call_number(step->call, MPI_FIELD_WINDOW, -1);
    struct window *window =
        id < 0 ? NULL
               : otf2_entry(otf2, &calls->windows,
                            key_with(key_with(0, comm->reference), (uint64_t)id), sizeof *window);
    char name[32];

    if (!window || window->rank == otf2->calls->rank)
        return window;
    if (!window->rank) {
        snprintf(name, sizeof name, "Win %" PRId64, id);
        window->reference = (OTF2_RmaWinRef)calls->groups.windows.count;
        if (!otf2_has_memory(otf2,
                             vec_push(&calls->groups.windows,
                                      ((struct otf2_window_definition){otf2_string(otf2, name),
                                                                       .comm = comm->reference}))))
            return NULL;
    }
    window->rank = otf2->calls->rank;
    window->exposed = window->accessed = OTF2_UNDEFINED_GROUP;
    window->open.count = 0;
    return window;
}

static void start_transfer(const struct otf2_step *step, struct window *window, uint32_t target)
{
    unsigned operation = step->call->definition->operation;
    struct otf2_request *request = otf2_start_request(step, window->reference);
    uint64_t id = request ? request->id : step->otf2->calls->ids++;
    uint64_t bytes = otf2_size(step, MPI_FIELD_BYTES);

    if (!request)
        otf2_has_memory(step->otf2, vec_push(&window->open, ((struct transfer){target, id})));
    if (operation == MPI_OP_PUT)
        OTF2_RECORD(step, RmaPut, window->reference, target, bytes, id);
    else if (operation == MPI_OP_GET)
        OTF2_RECORD(step, RmaGet, window->reference, target, bytes, id);
    else
        OTF2_RECORD(step, RmaAtomic, window->reference, target,
                    operation == MPI_OP_ACCUMULATE       ? OTF2_RMA_ATOMIC_TYPE_ACCUMULATE
                    : operation == MPI_OP_GET_ACCUMULATE ? OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE
                                                         : OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP,
                    bytes, otf2_size(step, MPI_FIELD_RECEIVED), id);
}

static void complete_transfers(const struct otf2_step *step, struct window *window, uint32_t target)
{
    size_t kept = 0;

    VEC_FOR_EACH (transfer, &window->open)
        if (target == ALL_TARGETS || target == transfer.target)
            OTF2_RECORD(step, RmaOpCompleteNonBlocking, window->reference, transfer.id);
        else
            window->open.items[kept++] = transfer;
    window->open.count = kept;
}

static void end_collective(const struct otf2_step *step, struct window *window, unsigned operation)
{
    OTF2_RmaWinRef reference = window ? window->reference : OTF2_UNDEFINED_RMA_WIN;

    if (window && operation == MPI_OP_WIN_CREATE) {
        otf2_call_globals(step->otf2)->groups.windows.items[reference].flags =
            OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS;
        OTF2_RECORD(step, RmaWinCreate, reference);
    } else if (window && operation == MPI_OP_WIN_FREE &&
               otf2_call_globals(step->otf2)->groups.windows.items[reference].flags) {
        OTF2_RECORD(step, RmaWinDestroy, reference);
    }
    OTF2_RECORD(step, RmaCollectiveEnd,
                operation == MPI_OP_WIN_CREATE ? OTF2_COLLECTIVE_OP_CREATE_HANDLE
                : operation == MPI_OP_WIN_FREE ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE
                                               : OTF2_COLLECTIVE_OP_BARRIER,
                operation == MPI_OP_WIN_FENCE ? FULL_SYNC : OTF2_RMA_SYNC_LEVEL_PROCESS, reference,
                OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

static void sync_group(const struct otf2_step *step, const struct window *window,
                       OTF2_RmaSyncLevel level, OTF2_GroupRef group)
{
    if (group != OTF2_UNDEFINED_GROUP)
        OTF2_RECORD(step, RmaGroupSync, level, window->reference, group);
}

static void end_call(const struct otf2_step *step, struct window *window, uint32_t target)
{
    unsigned operation = step->call->definition->operation;

    if (operation == MPI_OP_WIN_FENCE || operation == MPI_OP_WIN_UNLOCK ||
        operation == MPI_OP_WIN_FLUSH || operation == MPI_OP_WIN_COMPLETE)
        complete_transfers(step, window, target);
    if (operation == MPI_OP_WIN_LOCK)
        OTF2_RECORD(step, RmaRequestLock, window->reference, target, 0,
                    call_number(step->call, MPI_FIELD_EXCLUSIVE, 0) ? OTF2_LOCK_EXCLUSIVE
                                                                    : OTF2_LOCK_SHARED);
    else if (operation == MPI_OP_WIN_UNLOCK)
        OTF2_RECORD(step, RmaReleaseLock, window->reference, target, 0);
    else if (operation == MPI_OP_WIN_POST || operation == MPI_OP_WIN_START)
        sync_group(step, window, OTF2_RMA_SYNC_LEVEL_NONE,
                   operation == MPI_OP_WIN_POST ? window->exposed : window->accessed);
    else if (operation == MPI_OP_WIN_WAIT || operation == MPI_OP_WIN_COMPLETE)
        sync_group(step, window, FULL_SYNC,
                   operation == MPI_OP_WIN_WAIT ? window->exposed : window->accessed);
    else if (operation == MPI_OP_WIN_SYNC)
        OTF2_RECORD(step, RmaSync, window->reference,
                    otf2_rank_in(otf2_comm_of(step), window->rank->number),
                    OTF2_RMA_SYNC_TYPE_MEMORY);
}

void otf2_put_window_call(const struct otf2_step *step)
{
    struct traced_call *call = step->call;
    const struct otf2_comm *comm = otf2_comm_of(step);
    struct window *window = window_of(step, comm);
    unsigned operation = call->definition->operation;
    uint32_t target = otf2_rank_in(comm, call_number(call, MPI_FIELD_PEER, MPI_PEER_NONE));

    /* MPI_PROC_NULL, or a rank that the archive lacks. */
    if (!call->has_begin || (call_has(call, MPI_FIELD_PEER) && target == ALL_TARGETS))
        return;
    if (step->event->kind == LITL_KIND_END) {
        if (window && !call_has(call, MPI_FIELD_ERROR) && !call_has(call, MPI_FIELD_COUNT))
            end_call(step, window, target);
        if (call->own[0])
            end_collective(step, window, operation);
    } else if (flows_is_collective(operation)) {
        if ((call->own[0] = otf2_shows_collective(step, comm)))
            OTF2_RECORD(step, RmaCollectiveBegin);
    } else if (window && operation <= MPI_OP_COMPARE_AND_SWAP) {
        start_transfer(step, window, target);
    } else if (window && (operation == MPI_OP_WIN_POST || operation == MPI_OP_WIN_START)) {
        *(operation == MPI_OP_WIN_POST ? &window->exposed : &window->accessed) =
            otf2_group_of_call(step);
    }
}

void otf2_free_window(void *window)
{
    free(((struct window *)window)->open.items);
    free(window);
}

#endif
