/* Parses the lists of communicators' members, and keeps one copy of each. */
#include "config.h"

#include "analysis/messages/ranks.h"
#include "format/mpi_events.h"

static uint64_t communicator_key(const struct mpi_rank *own, int64_t id)
{
    return key_with(key_with(0, own->job), (uint64_t)id);
}

struct communicator *ranks_communicator(const struct ranks *ranks, const struct mpi_rank *own,
                                        int64_t id)
{
    return table_get(&ranks->by_id, communicator_key(own, id));
}

static uint64_t lister_key(const struct mpi_rank *own, int64_t id)
{
    return key_with(key_with(0, own->index), (uint64_t)id);
}

struct communicator *ranks_own_communicator(const struct ranks *ranks, const struct mpi_rank *own,
                                            int64_t id)
{
    return table_get(&ranks->by_lister, lister_key(own, id));
}

void communicator_free(void *comm)
{
    free(((struct communicator *)comm)->runs.items);
    free(comm);
}

/* By member, since the two sides of an intercommunicator may cut their runs differently. */
static uint64_t hash_members(const struct communicator *comm)
{
    uint64_t groups[2] = {0};
    int64_t place = 0;

    VEC_FOR_EACH (run, &comm->runs)
        for (int64_t i = 0; i < run.count; i++, place++)
            groups[place >= comm->size] +=
                key_with(key_with(0, (uint64_t)(run.first + i * run.step)), 0);
    return key_with(0, groups[0]) + key_with(0, groups[1]);
}

struct communicator *ranks_share_communicator(struct ranks *ranks, struct communicator *comm)
{
    uint64_t id_key = communicator_key(comm->definer, comm->id);
    uint64_t key = hash_bytes(key_with(id_key, (uint64_t)comm->size), comm->runs.items,
                              comm->runs.count * sizeof *comm->runs.items);
    struct communicator *shared = table_get(&ranks->by_list, key);

    if (shared || !vec_push(&ranks->communicators, comm)) {
        communicator_free(comm);
        return shared;
    }
    comm->index = (uint32_t)ranks->communicators.count - 1;
    comm->members_hash = hash_members(comm);
    return table_put(&ranks->by_list, key, comm) &&
                   (table_get(&ranks->by_id, id_key) || table_put(&ranks->by_id, id_key, comm))
               ? comm
               : NULL;
}

bool ranks_add_members(struct ranks *ranks, const struct mpi_rank *own,
                       const struct traced_call *call)
{
    int64_t id = call_number(call, MPI_FIELD_COMM, -1), size = call_number(call, MPI_FIELD_SIZE, 0),
            remote_size = call_number(call, MPI_FIELD_REMOTE_SIZE, 0);
    uint64_t key = lister_key(own, id);
    struct communicator *comm = table_get(&ranks->unfinished, key);

    if (id < 0 || size < 1 || size > COMMUNICATOR_MAX || (uint64_t)remote_size > COMMUNICATOR_MAX ||
        table_get(&ranks->by_lister, key))
        return true;
    if (!comm) {
        if (!(comm = table_add(&ranks->unfinished, key, sizeof *comm)))
            return false;
        *comm = (struct communicator){
            .id = id, .definer = own, .size = size, .remote_size = remote_size};
    }
    if (call_number(call, MPI_FIELD_FIRST, 0) != comm->listed)
        return true;
    for (const char *text = call_text(call, MPI_FIELD_MEMBERS); *text;) {
        struct rank_run run = rank_run_take(&text);

        if (!run.count || run.count > comm->size + comm->remote_size - comm->listed)
            break;
        if (!vec_push(&comm->runs, run))
            return false;
        comm->listed += run.count;
    }
    return comm->listed < comm->size + comm->remote_size ||
           ((comm = ranks_share_communicator(ranks, table_remove(&ranks->unfinished, key))) &&
            table_put(&ranks->by_lister, key, comm));
}
