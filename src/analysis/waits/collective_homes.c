/* Finds the collectives that no more ranks will enter, and adds up their arrivals. A home keeps
 * nothing from round to round: a worker asks again until it has an answer. */
#include "config.h"

#include "analysis/waits/collectives.h"

/* A group's calls are spread over this many homes. */
#define GROUP_HOMES 16

/* What a worker, or all of them, know of a group. */
struct home_group {
    uint32_t type;
    uint64_t key, size, expected;
    uint64_t known;   /* of the expected ranks, those that have called on it */
    uint64_t entered; /* by all of those */
    uint64_t traced, earlier;
};

/* A question or its answer. A question goes on with a struct collective_name. Either ends with a
 * struct rare_arrivals, if it has those. */
struct arrivals_record {
    uint32_t type, count, joined;
    uint8_t operation;
    bool is_mixed, has_rare;
    uint32_t first_thread, last_thread;
    int64_t first_time, last_time;
    struct collective *collective; /* in the memory of the worker that asks */
};

struct collective_name {
    uint64_t key, number;
};

/* Of a call with a root, or on an intercommunicator. */
struct rare_arrivals {
    uint32_t joined;
    struct arrival last;
    struct call_mark root;
};

struct home_collective {
    struct collective_name name;
    struct arrivals arrivals;
    bool is_closed;
};

struct home_question {
    size_t sum;
    struct collective *collective;
    unsigned worker;
};

struct count {
    const struct search *search;
    size_t expected, traced;
};

static bool may_call(const struct search *search, const struct mpi_rank *rank)
{
    return !(search->rounds.rank_flags[rank->index] & (RANK_OUT | RANK_OVER));
}

static void count_expected(void *context, const struct mpi_rank *rank, bool is_in_second)
{
    struct count *count = context;

    (void)is_in_second;
    count->expected += may_call(count->search, rank);
    count->traced += !(count->search->rounds.rank_flags[rank->index] & RANK_OUT);
}

static struct home_group describe(const struct search *search, struct group *group)
{
    if (group->first && (!group->size || group->rank_changes != search->rounds.rank_changes)) {
        struct count count = {search, 0, 0};

        group->size = group_visit(&search->rounds.messages.ranks, group->first, group->name,
                                  count_expected, &count);
        group->expected = count.expected;
        group->traced = count.traced;
        group->rank_changes = search->rounds.rank_changes;
    }
    struct home_group own = {RECORD_OF_GROUP, group->name.key, group->size,   group->expected, 0,
                             UINT64_MAX,      group->traced,   group->earlier};
    VEC_FOR_EACH (member, &group->members)
        if (may_call(search, member->rank)) {
            own.known++;
            own.entered = MIN(own.entered, member->entered);
        }
    return own;
}

static bool are_all_before(const struct arrivals *all, int64_t time)
{
    return (!all->joined[0] || all->last[0].time < time) &&
           (!all->joined[1] || all->last[1].time < time) &&
           (all->root.thread == NO_THREAD || all->root.start < time);
}

/* Whether the members that a collective lacks have entered it outside their kept parts. */
static bool has_rest_outside(const struct search *search, const struct home_group *group,
                             uint64_t number, const struct arrivals *arrivals)
{
    return (group->traced == group->size &&
            (number < group->earlier || search->kept.until < INT64_MAX)) ||
           (search->kept.from > INT64_MIN && are_all_before(arrivals, search->kept.from));
}

/* Whether all who will enter a collective have. It counts one that lacks some. */
static bool judge(struct search *search, const struct home_group *group, uint64_t number,
                  struct arrivals *arrivals)
{
    if (!search->rounds.is_last &&
        (!group->size || group->known < group->expected || number >= group->entered))
        return false;
    /* Many programs leave a communicator to MPI_Finalize on some ranks. */
    search->totals.partial_collectives +=
        arrivals->is_mixed ||
        (arrivals->count != group->size && arrivals->operation != MPI_OP_COMM_FREE &&
         !has_rest_outside(search, group, number, arrivals));
    if (number < group->earlier && arrivals->count != group->size)
        arrivals->first.time = INT64_MIN;
    return true;
}

static struct packet *home_of(const struct search *search, uint64_t key, uint64_t number)
{
    const struct workers *workers = search->rounds.workers;

    return &workers->to[((uint32_t)key / 2 + (uint32_t)(number % GROUP_HOMES)) % workers->count];
}

/* `name` is null for an answer. */
ALWAYS_INLINE void put_arrivals(struct packet *packet, struct collective *collective,
                                const struct collective_name *name, const struct arrivals *all)
{
    bool has_rare = all->joined[1] || all->root.thread != NO_THREAD;

    PUT_RECORD(packet,
               (struct arrivals_record){name ? RECORD_OF_ARRIVALS : RECORD_OF_COLLECTIVE,
                                        all->count, all->joined[0], all->operation, all->is_mixed,
                                        has_rare, all->first.thread, all->last->thread,
                                        all->first.time, all->last->time, collective});
    if (name)
        PUT_RECORD(packet, *name);
    if (has_rare)
        PUT_RECORD(packet, (struct rare_arrivals){all->joined[1], all->last[1], all->root});
}

ALWAYS_INLINE void take_arrivals(struct arrivals *all, const struct arrivals_record *record,
                                 struct packet *packet)
{
    all->count = record->count;
    all->joined[0] = record->joined;
    all->joined[1] = 0;
    all->operation = record->operation;
    all->is_mixed = record->is_mixed;
    all->first = (struct arrival){record->first_time, record->first_thread};
    all->last[0] = (struct arrival){record->last_time, record->last_thread};
    all->root.thread = NO_THREAD;
    if (!record->has_rare)
        return;
    TAKE_RECORD(packet, struct rare_arrivals, rare);
    all->joined[1] = rare.joined;
    all->last[1] = rare.last;
    all->root = rare.root;
}

static void forget_closed(struct search *search, struct group *group)
{
    for (struct collective **link = &group->open, *each; (each = *link);)
        if (each->is_closed) {
            *link = each->next;
            if (!--each->users)
                pool_put(&search->collectives->collectives, each);
        } else {
            link = &each->next;
        }
}

static void ask_about(struct search *search, struct group *group)
{
    const struct home_group own = describe(search, group);
    unsigned count = search->rounds.workers->count;
    bool is_local = count <= 1 || group->members.count == group->size;

    for (unsigned i = 0; !is_local && i < MIN(count, GROUP_HOMES); i++)
        PUT_RECORD(home_of(search, own.key, i), own);
    for (struct collective *each = group->open; each; each = each->next)
        if (is_local && judge(search, &own, each->number, &each->arrivals))
            collective_close(search, each);
        else if (!is_local && (each->number < own.entered || search->rounds.is_last))
            put_arrivals(home_of(search, own.key, each->number), each,
                         &(struct collective_name){own.key, each->number}, &each->arrivals);
}

void collectives_ask(struct search *search)
{
    struct collectives *all = search->collectives;
    size_t kept = 0;

    VEC_FOR_EACH (group, &all->active) {
        ask_about(search, group);
        /* Others may need to hear of calls that a rank has skipped at any later time. */
        if ((group->is_active = group->open || group->has_skipped))
            all->active.items[kept++] = group;
    }
    all->active.count = kept;
}

void collectives_tidy(struct search *search)
{
    collectives_end_parts(search);
    VEC_FOR_EACH (group, &search->collectives->active)
        forget_closed(search, group);
    pool_tidy(&search->collectives->parts, sizeof(struct part));
}

static void take_group(struct search *search, const struct home_group *group)
{
    struct collectives *all = search->collectives;
    uintptr_t place = (uintptr_t)table_get(&all->home_groups, group->key);

    if (!place) {
        search_check(search,
                     vec_push(&all->group_sums, *group) &&
                         table_put(&all->home_groups, group->key, (void *)all->group_sums.count));
        return;
    }
    struct home_group *sum = &all->group_sums.items[place - 1];
    sum->size = MAX(sum->size, group->size);
    sum->expected = MAX(sum->expected, group->expected);
    sum->traced = MAX(sum->traced, group->traced);
    sum->earlier = MAX(sum->earlier, group->earlier);
    sum->known += group->known;
    sum->entered = MIN(sum->entered, group->entered);
}

/* False when out of memory. */
static inline bool take_question(struct collectives *all, struct packet *packet, unsigned sender)
{
    if (!vec_reserve(&all->sums, all->sums.count + 1))
        return false;
    TAKE_RECORD(packet, struct arrivals_record, record);
    TAKE_RECORD(packet, struct collective_name, name);
    struct home_collective *spare = &all->sums.items[all->sums.count];
    uintptr_t place = (uintptr_t)serial_table_get(&all->home_collectives, name.key + name.number);

    spare->name = name;
    take_arrivals(&spare->arrivals, &record, packet);
    if (place)
        arrivals_add(&all->sums.items[place - 1].arrivals, &spare->arrivals);
    else if (!serial_table_add(&all->home_collectives, name.key + name.number,
                               (void *)(place = ++all->sums.count)))
        return false;
    return vec_push(&all->questions,
                    ((struct home_question){place - 1, record.collective, sender}));
}

void collectives_take_records(struct search *search, struct packet *packet, unsigned sender)
{
    if (record_type(packet) == RECORD_OF_GROUP) {
        TAKE_RECORD(packet, struct home_group, group);
        take_group(search, &group);
    }
    while (record_type(packet) == RECORD_OF_ARRIVALS)
        if (!search_check(search, take_question(search->collectives, packet, sender)))
            return;
    while (record_type(packet) == RECORD_OF_COLLECTIVE) {
        TAKE_RECORD(packet, struct arrivals_record, record);
        take_arrivals(&record.collective->arrivals, &record, packet);
        collective_close(search, record.collective);
    }
}

static void empty(struct table *table)
{
    if (table->count)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}

void collectives_answer(struct search *search)
{
    struct collectives *all = search->collectives;
    const struct home_group *group = NULL;

    for (size_t i = 0; i < all->sums.count; i++) {
        struct home_collective *sum = &all->sums.items[i];

        if (!group || group->key != sum->name.key) {
            uintptr_t place = (uintptr_t)table_get(&all->home_groups, sum->name.key);

            group = place ? &all->group_sums.items[place - 1] : NULL;
        }
        sum->is_closed = group && judge(search, group, sum->name.number, &sum->arrivals);
        serial_table_remove(&all->home_collectives, sum->name.key + sum->name.number);
    }
    VEC_FOR_EACH (question, &all->questions)
        if (all->sums.items[question.sum].is_closed)
            put_arrivals(&search->rounds.workers->to[question.worker], question.collective, NULL,
                         &all->sums.items[question.sum].arrivals);
    all->group_sums.count = all->sums.count = all->questions.count = 0;
    empty(&all->home_groups);
}
