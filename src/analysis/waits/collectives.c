/* Follows this worker's ranks through collective calls. */
#include "config.h"

#include "analysis/waits/collectives.h"

#include "analysis/waits/mpi_waits.h"

static inline bool is_before(struct arrival a, struct arrival b)
{
    return a.time < b.time || (a.time == b.time && a.thread < b.thread);
}

static inline void join(struct arrivals *sum, bool side, struct arrival first, struct arrival last,
                        uint32_t count)
{
    if (!(sum->joined[0] | sum->joined[1]) || is_before(first, sum->first))
        sum->first = first;
    if (!sum->joined[side] || is_before(sum->last[side], last))
        sum->last[side] = last;
    sum->joined[side] += count;
}

void arrivals_add(struct arrivals *sum, const struct arrivals *more)
{
    sum->count += more->count;
    sum->is_mixed |= more->is_mixed || sum->operation != more->operation;
    if (more->root.thread < sum->root.thread)
        sum->root = more->root;
    for (int side = 0; side < 2; side++)
        if (more->joined[side])
            join(sum, side, more->first, more->last[side], more->joined[side]);
}

/* Workers learn of an intercommunicator from either side. All take the group with the lower rank
 * for the first. */
static bool is_in_second(const struct communicator *comm, int64_t number)
{
    int64_t lowest = INT64_MAX;

    VEC_FOR_EACH (run, &comm->runs)
        if (run.first >= 0)
            lowest = MIN(lowest, run.first + MIN(0, (int64_t)(run.count - 1) * run.step));
    return (communicator_place(comm, number) >= comm->size) !=
           (communicator_place(comm, lowest) >= comm->size);
}

/* Ranks meet only if they list the same members, themselves included. So who is in a group never
 * depends on whose list a worker happens to have read. */
static __attribute__((noinline)) struct member *look_up_member(struct search *search,
                                                               struct group_name name)
{
    struct collectives *all = search->collectives;
    const struct mpi_rank *rank = search->current->rank;
    struct member *member = table_get(&all->members, member_key(name, rank));

    if (member)
        return member;
    const struct communicator *comm =
        ranks_own_communicator(&search->rounds.messages.ranks, rank, name.comm);
    uint64_t name_key = name.key, key = member_key(name, rank);

    comm = comm && communicator_place(comm, rank->number) >= 0 ? comm : NULL;
    name.key = key_with(name.key, comm ? comm->members_hash : name.comm == GROUP_OF_JOB);
    struct group *group = table_get(&all->groups, name.key);
    if (!group && (group = table_add(&all->groups, name.key, sizeof *group)))
        *group = (struct group){name, .first = comm || name.comm == GROUP_OF_JOB ? rank : NULL};
    if (!group || !(member = table_add(&all->members, key, sizeof *member)))
        return NULL;
    *member = (struct member){group, name_key, rank, .is_inter = comm && comm->remote_size};
    member->is_in_second = member->is_inter && is_in_second(comm, rank->number);
    return vec_push(&group->members, member) ? member : NULL;
}

/* Of the current thread's rank, whose group it makes active. Null when out of memory. */
static inline struct member *find_member(struct search *search, struct group_name name)
{
    struct member *member = search->current->member;

    if (!member || member->name_key != name.key)
        member = search->current->member = look_up_member(search, name);
    return search_check(search, member && (member->group->is_active ||
                                           (member->group->is_active = vec_push(
                                                &search->collectives->active, member->group))))
               ? member
               : NULL;
}

static inline struct collective *find_collective(struct search *search, const struct member *member,
                                                 unsigned operation)
{
    struct collectives *all = search->collectives;
    struct group *group = member->group;
    uint64_t key = group->name.key + member->entered;
    struct collective *collective = serial_table_get(&all->open, key);

    if (collective)
        return collective;
    if (!(collective = pool_get(&all->collectives, sizeof *collective)) ||
        !serial_table_add(&all->open, key, collective))
        return NULL;
    /* One by one, since clearing it whole is slow. */
    collective->next = group->open;
    collective->group = group;
    collective->number = member->entered;
    collective->users = 1;
    collective->is_closed = false;
    collective->arrivals.count = collective->arrivals.joined[0] = collective->arrivals.joined[1] =
        0;
    collective->arrivals.operation = (uint8_t)operation;
    collective->arrivals.is_mixed = false;
    collective->arrivals.root.thread = NO_THREAD;
    return group->open = collective;
}

/* With a size for each rank, or with none, a call may not need some members. */
static inline bool is_bound(unsigned operation, int64_t received)
{
    return operation == MPI_OP_BARRIER ||
           (received > 0 && (operation == MPI_OP_BCAST || operation == MPI_OP_SCATTER ||
                             operation == MPI_OP_GATHER || operation == MPI_OP_REDUCE ||
                             operation == MPI_OP_ALLGATHER || operation == MPI_OP_ALLTOALL ||
                             operation == MPI_OP_ALLREDUCE));
}

struct part *collectives_begin(struct search *search, struct group_name name, unsigned operation,
                               int64_t root, int64_t received, int64_t start)
{
    const struct call_mark mark = mark_of(search->current, start);
    struct member *member = find_member(search, name);
    enum collective_shape shape = collective_shape(operation);
    struct collective *collective;
    struct part *part;

    if (!search_check(search, member && (collective = find_collective(search, member, operation)) &&
                                  (part = pool_get(&search->collectives->parts, sizeof *part)) &&
                                  vec_push(&search->collectives->unclosed, part)))
        return NULL;
    member->entered++;
    *part = (struct part){collective,
                          .mark = mark,
                          .is_root = shape != SHAPE_ALL && root == member->rank->number,
                          .is_idle = shape != SHAPE_ALL && root == MPI_PEER_NONE,
                          .is_in_second = member->is_in_second,
                          .needs_second = member->is_inter && !member->is_in_second,
                          .is_optional = operation == MPI_OP_COMM_FREE,
                          .is_bound = is_bound(operation, received)};
    part->has_joined = !part->is_root && !part->is_idle && shape != SHAPE_FROM_ROOT;
    collective->users++;
    collective->arrivals.count++;
    collective->arrivals.is_mixed |= collective->arrivals.operation != operation;
    if (part->is_root && mark.thread < collective->arrivals.root.thread)
        collective->arrivals.root = mark;
    if (part->has_joined)
        join(&collective->arrivals, part->is_in_second, arrival_of(&mark), arrival_of(&mark), 1);
    return part;
}

static uint64_t request_key(const struct search *search, const struct traced_call *call)
{
    return key_with(key_with(0, search->current->rank->index), call->values[MPI_FIELD_REQUEST].u);
}

/* `waiting` is null if nothing waited for it. */
static void end_request(struct search *search, const struct traced_call *call,
                        const struct traced_call *waiting, int64_t time)
{
    struct part *part = table_remove(&search->collectives->requests, request_key(search, call));

    collectives_complete(search, part, part && waiting ? mpi_waits_call(search, waiting) : NULL,
                         time);
}

void collectives_take(struct search *search, const litl_event_t *event, struct traced_call *call)
{
    unsigned operation = call->definition->operation;
    const struct traced_call *outer = messages_outer(&search->rounds.messages, call);
    const struct mpi_rank *rank = search->current->rank;
    bool has_request = call_has(call, MPI_FIELD_REQUEST);
    struct group_name name;

    if (operation >= MPI_OP_REQUEST_FREE && operation <= MPI_OP_CANCELLED && has_request)
        end_request(search, call, operation == MPI_OP_COMPLETE ? outer : NULL, event->time);
    if (!collective_shape(operation))
        return;
    if (event->kind != LITL_KIND_END && !search->rounds.is_out[rank->index] &&
        group_name_of(rank, operation, call, &name)) {
        mpi_waits_mark(search, outer->start);
        call->own[0] = (uintptr_t)collectives_begin(
            search, name, operation, call_number(call, MPI_FIELD_ROOT, MPI_PEER_NONE),
            call_number(call, MPI_FIELD_RECEIVED, 0), outer->start);
    }
    struct part *part = (struct part *)call->own[0];
    if (event->kind == LITL_KIND_BEGIN || !part)
        return;
    if (call_has(call, MPI_FIELD_ERROR)) {
        collectives_complete(search, part, NULL, event->time);
        /* The others may have counted it or not. */
        search->rounds.is_out[rank->index] |= operation != MPI_OP_COMM_FREE;
    } else if (has_request) {
        end_request(search, call, NULL, event->time);
        search_check(search,
                     table_put(&search->collectives->requests, request_key(search, call), part));
    } else {
        collectives_complete(search, part,
                             call->has_begin && !call_has(call, MPI_FIELD_LATE)
                                 ? mpi_waits_call(search, call)
                                 : NULL,
                             event->time);
    }
}

void collectives_skip(struct search *search, const struct traced_call *call)
{
    struct group_name name;
    uint64_t count = group_skipped(search->current->rank, call, &name);
    bool is_earlier = call->definition->operation == MPI_OP_COUNT;
    struct member *member;

    if (is_earlier && call_number(call, MPI_FIELD_OPERATION, -1) == MPI_OP_OTHER)
        search->rounds.is_out[search->current->rank->index] = true;
    if (!is_earlier && call_has(call, MPI_FIELD_REQUEST))
        end_request(search, call, NULL, call->start);
    if (!count || !(member = find_member(search, name)))
        return;
    member->entered += count;
    member->group->has_skipped = true;
    if (is_earlier)
        member->group->earlier = MAX(member->group->earlier, member->entered);
}

static void free_group(void *group)
{
    free(((struct group *)group)->members.items);
    free(group);
}

void collectives_free(struct search *search)
{
    struct collectives *all = search->collectives;

    if (!all)
        return;
    table_free(&all->groups, free_group);
    table_free(&all->members, free);
    table_free(&all->open.collided, NULL);
    table_free(&all->requests, NULL);
    table_free(&all->home_groups, NULL);
    table_free(&all->home_collectives.collided, NULL);
    pool_free(&all->collectives);
    pool_free(&all->parts);
    free(all->active.items);
    free(all->unclosed.items);
    free(all->group_sums.items);
    free(all->sums.items);
    free(all->questions.items);
    free(all);
}
