/* The waits in collective calls. A group's nth call on one rank goes with the nth on the others. */
#include "config.h"

#include "analysis/waits/call_queue.h"
#include "analysis/waits/members.h"

struct group {
    struct group_name name;
    const struct mpi_rank *first; /* to call on it */
    size_t size, present;         /* the first is 0 until it is known */
    uint64_t ranks_out;           /* of the search, when they were counted */
    uint64_t skipped_until;       /* from this number on, no member has skipped a call */
};

struct member {
    struct group *group;
    const struct communicator *inter; /* null unless it is an intercommunicator */
    bool is_in_second;
    uint64_t entered;
};

/* One call of a group, on all its ranks. The arrays are by group of an intercommunicator. */
struct collective {
    struct part *waiting; /* until it is closed */
    struct group *group;
    uint64_t number;
    unsigned operation;
    size_t users, arrived, absent;
    bool is_closed, is_mixed; /* the second, if its ranks made different calls */
    struct sync_call *root, *joins[2];
    struct arrival first, last[2]; /* the root is none of these */
};

/* A rank's part in it. */
struct part {
    struct part *next;
    struct collective *collective;
    struct sync_call *call; /* that waits for it */
    int64_t end;
    bool is_root, is_idle, needs_second;
    bool is_bound; /* it cannot end before those that it needs have begun */
};

struct count {
    struct search *search;
    const struct group *group;
    uint64_t number;
    size_t absent;
};

static void count_absent(void *context, const struct mpi_rank *rank, bool is_in_second)
{
    struct count *count = context;
    const struct member *member =
        table_get(&count->search->members, member_key(count->group->name, rank));

    (void)is_in_second;
    count->absent +=
        !count->search->ranks[rank->index].is_out && (!member || member->entered <= count->number);
}

/* How many ranks are still to make a group's call of this number; SIZE_MAX if that is not known. */
static size_t absent_from(struct search *search, struct group *group, uint64_t number)
{
    struct count count = {search, group, number, 0};

    group->size =
        group_visit(&search->messages.ranks, group->first, group->name, count_absent, &count);
    return group->size ? count.absent : SIZE_MAX;
}

static void release(struct search *search, struct collective *collective)
{
    if (--collective->users)
        return;
    queue_release(search, collective->root);
    queue_release(search, collective->joins[0]);
    queue_release(search, collective->joins[1]);
    pool_put(&search->collectives, collective);
}

enum wait_kind collective_wait_kind(unsigned operation)
{
    if (collective_shape(operation) != SHAPE_ALL)
        return collective_shape(operation) == SHAPE_TO_ROOT ? WAIT_EARLY_REDUCE
                                                            : WAIT_LATE_BROADCAST;
    if (operation == MPI_OP_BARRIER || operation == MPI_OP_WIN_FENCE)
        return WAIT_BARRIER;
    return operation == MPI_OP_FINALIZE ? WAIT_FINALIZE : WAIT_N_BY_N;
}

/* A call that ended before its partner began has not waited for it, unless it had to: then the
 * clocks are off. */
static void find_wait(struct search *search, const struct part *part)
{
    const struct collective *collective = part->collective;
    enum wait_kind kind = collective_wait_kind(collective->operation);
    struct sync_call *call = part->call, *needed = collective->joins[part->needs_second];
    struct arrival last = collective->last[part->needs_second];

    if (kind == WAIT_LATE_BROADCAST && (needed = collective->root))
        last = arrival_of(needed);
    if (!needed || part->is_idle || collective->is_mixed ||
        part->is_root != (kind == WAIT_EARLY_REDUCE))
        return;
    if (part->is_bound || last.time <= part->end)
        queue_depend(search, call, needed);
    last = kind == WAIT_EARLY_REDUCE ? collective->first : last;
    if ((part->is_bound || last.time <= part->end) && call->definition->operation != MPI_OP_TEST)
        queue_wait(call, kind, last);
}

static void end_part(struct search *search, struct part *part)
{
    if (part->call) {
        find_wait(search, part);
        queue_settle(search, part->call);
    }
    release(search, part->collective);
    pool_put(&search->parts, part);
}

static uint64_t collective_key(const struct group *group, uint64_t number)
{
    return group->name.key + number;
}

static void close_collective(struct search *search, struct collective *collective)
{
    table_remove(&search->open_collectives, collective_key(collective->group, collective->number));
    collective->is_closed = true;
    search->partial_collectives +=
        collective->is_mixed || collective->arrived != collective->group->size;
    for (int i = 0; i < 2; i++)
        if (collective->joins[i])
            queue_settle(search, collective->joins[i]);
    for (struct part *part; (part = collective->waiting);) {
        collective->waiting = part->next;
        end_part(search, part);
    }
    release(search, collective);
}

static struct member *add_member(struct search *search, const struct mpi_rank *rank,
                                 struct group_name name)
{
    const struct communicator *comm = ranks_communicator(&search->messages.ranks, rank, name.comm);
    struct group *group = table_get(&search->groups, name.key);
    struct member *member;

    if (!group && (group = table_add(&search->groups, name.key, sizeof *group)))
        *group = (struct group){name, .first = rank};
    if (!group || !(member = table_add(&search->members, member_key(name, rank), sizeof *member)))
        return NULL;
    *member = (struct member){group, .inter = comm && comm->remote_size ? comm : NULL};
    member->is_in_second = member->inter && communicator_has_in_second(comm, rank->number);
    return member;
}

static struct collective *find_collective(struct search *search, struct group *group,
                                          uint64_t number, unsigned operation)
{
    uint64_t key = collective_key(group, number);
    struct collective *collective = table_get(&search->open_collectives, key);

    if (collective || !(collective = pool_get(&search->collectives, sizeof *collective)))
        return collective;
    if (!group->size || group->ranks_out != search->ranks_out) {
        group->present = absent_from(search, group, UINT64_MAX);
        group->ranks_out = search->ranks_out;
    }
    *collective =
        (struct collective){.group = group,
                            .number = number,
                            .operation = operation,
                            .users = 1,
                            .absent = number < group->skipped_until ? SIZE_MAX : group->present};
    return table_put(&search->open_collectives, key, collective) ? collective : NULL;
}

static void arrive(struct search *search, const struct part *part, struct sync_call *entry,
                   bool is_in_second)
{
    struct collective *collective = part->collective;
    struct sync_call **join = &collective->joins[is_in_second];
    struct arrival *last = &collective->last[is_in_second];

    if (part->is_root && !collective->root)
        collective->root = queue_hold(entry);
    if (part->is_root || part->is_idle ||
        collective_shape(collective->operation) == SHAPE_FROM_ROOT ||
        (!*join && !(*join = queue_join(search))))
        return;
    queue_depend(search, *join, entry);
    if (!collective->first.waiter || entry->start < collective->first.time)
        collective->first = arrival_of(entry);
    if (!last->waiter || entry->start >= last->time)
        *last = arrival_of(entry);
}

/* With a size for each rank, or with none, a call may not need some members. */
static bool is_bound(const struct traced_call *call)
{
    unsigned operation = call->definition->operation;

    return operation == MPI_OP_BARRIER ||
           (call_number(call, MPI_FIELD_RECEIVED, 0) > 0 &&
            (operation == MPI_OP_BCAST || operation == MPI_OP_SCATTER ||
             operation == MPI_OP_GATHER || operation == MPI_OP_REDUCE ||
             operation == MPI_OP_ALLGATHER || operation == MPI_OP_ALLTOALL ||
             operation == MPI_OP_ALLREDUCE));
}

static struct part *begin_part(struct search *search, const struct mpi_rank *rank,
                               const struct traced_call *call)
{
    unsigned operation = call->definition->operation;
    struct group_name name;

    if (search->ranks[rank->index].is_out || !group_name_of(rank, operation, call, &name))
        return NULL;
    struct sync_call *entry = mpi_waits_call(search, messages_outer(&search->messages, call));
    struct member *member = table_get(&search->members, member_key(name, rank));
    struct collective *collective;
    struct part *part;

    if (!search_check(search, entry && (member || (member = add_member(search, rank, name))) &&
                                  (collective = find_collective(search, member->group,
                                                                member->entered++, operation)) &&
                                  (part = pool_get(&search->parts, sizeof *part))))
        return NULL;
    bool has_root = collective_shape(operation) != SHAPE_ALL;
    int64_t root = call_number(call, MPI_FIELD_ROOT, MPI_PEER_NONE);
    *part = (struct part){.collective = collective,
                          .is_root = has_root && root == rank->number,
                          .is_idle = has_root && root == MPI_PEER_NONE,
                          .needs_second = member->inter && !member->is_in_second,
                          .is_bound = is_bound(call)};
    collective->users++;
    collective->arrived++;
    collective->is_mixed |= collective->operation != operation;
    arrive(search, part, entry, member->is_in_second);
    collective->absent = collective->absent == SIZE_MAX
                             ? absent_from(search, member->group, collective->number)
                             : collective->absent - 1;
    if (!collective->absent)
        close_collective(search, collective);
    return part;
}

/* `call` is null if nothing waited for it. */
static void complete_part(struct search *search, struct part *part, const struct traced_call *call)
{
    struct sync_call *waiting = part && call ? mpi_waits_call(search, call) : NULL;

    if (!part)
        return;
    part->call = waiting ? queue_expect(waiting) : NULL;
    part->end = search->now;
    if (waiting)
        waiting->needs_partner = true;
    if (!waiting || part->collective->is_closed) {
        end_part(search, part);
    } else {
        part->next = part->collective->waiting;
        part->collective->waiting = part;
    }
}

static uint64_t request_key(const struct mpi_rank *rank, const struct traced_call *call)
{
    return key_with(key_with(0, rank->index), call->values[MPI_FIELD_REQUEST].u);
}

void collectives_take(struct search *search, const struct mpi_rank *rank, const litl_event_t *event,
                      struct traced_call *call)
{
    unsigned operation = call->definition->operation;
    struct table *requests = &search->collective_requests;
    bool has_request = call_has(call, MPI_FIELD_REQUEST);

    search->now = event->time;
    if (operation >= MPI_OP_REQUEST_FREE && operation <= MPI_OP_CANCELLED && has_request)
        complete_part(search, table_remove(requests, request_key(rank, call)),
                      operation == MPI_OP_COMPLETE ? messages_outer(&search->messages, call)
                                                   : NULL);
    if (!collective_shape(operation))
        return;
    if (event->kind != LITL_KIND_END)
        call->own[0] = (uintptr_t)begin_part(search, rank, call);
    struct part *part = (struct part *)call->own[0];
    if (event->kind == LITL_KIND_BEGIN || !part)
        return;
    if (call_has(call, MPI_FIELD_ERROR)) {
        complete_part(search, part, NULL);
        collectives_drop_rank(search, rank); /* the others may have counted it or not */
    } else if (has_request) {
        complete_part(search, table_remove(requests, request_key(rank, call)), NULL);
        search_check(search, table_put(requests, request_key(rank, call), part));
    } else {
        complete_part(search, part,
                      call->has_begin && !call_has(call, MPI_FIELD_LATE) ? call : NULL);
    }
}

static void close_open(struct search *search, bool closes_all)
{
    VEC(struct collective *) closed = {0};

    for (size_t i = 0; i < search->open_collectives.capacity; i++) {
        struct collective *each = search->open_collectives.slots[i].value;

        if (each &&
            (closes_all || !(each->absent = absent_from(search, each->group, each->number))))
            search_check(search, vec_push(&closed, each));
    }
    VEC_FOR_EACH (collective, &closed)
        close_collective(search, collective);
    free(closed.items);
}

void collectives_skip(struct search *search, const struct mpi_rank *rank,
                      const struct traced_call *call)
{
    struct group_name name;
    uint64_t count = group_skipped(rank, call, &name);

    if (call_has(call, MPI_FIELD_REQUEST))
        complete_part(search, table_remove(&search->collective_requests, request_key(rank, call)),
                      NULL);
    if (!count)
        return;
    struct member *member = table_get(&search->members, member_key(name, rank));
    if (!search_check(search, member || (member = add_member(search, rank, name))))
        return;
    member->entered += count;
    member->group->skipped_until = MAX(member->group->skipped_until, member->entered);
    close_open(search, false);
}

void collectives_drop_rank(struct search *search, const struct mpi_rank *rank)
{
    if (search->ranks[rank->index].is_out)
        return;
    search->ranks[rank->index].is_out = true;
    search->ranks_out++;
    close_open(search, false);
}

void collectives_finish(struct search *search)
{
    close_open(search, true);
}

void collectives_free(struct search *search)
{
    table_free(&search->groups, free);
    table_free(&search->members, free);
    table_free(&search->open_collectives, NULL);
    table_free(&search->collective_requests, NULL);
    pool_free(&search->collectives);
    pool_free(&search->parts);
}
