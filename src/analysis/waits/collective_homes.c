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
};

/* A question and its answer. */
struct arrivals_record {
    uint32_t type;
    uint64_t key, number, address;
    struct arrivals arrivals;
};

struct home_collective {
    uint64_t key, number;
    struct arrivals arrivals;
    bool is_closed;
};

struct home_question {
    size_t sum;
    uint64_t address;
    unsigned worker;
};

struct count {
    const struct search *search;
    size_t expected;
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
}

static struct home_group describe(const struct search *search, struct group *group)
{
    if (group->first && (!group->size || group->rank_changes != search->rounds.rank_changes)) {
        struct count count = {search, 0};

        group->size = group_visit(&search->rounds.messages.ranks, group->first, group->name,
                                  count_expected, &count);
        group->expected = count.expected;
        group->rank_changes = search->rounds.rank_changes;
    }
    struct home_group own = {RECORD_OF_GROUP, group->name.key, group->size, group->expected, 0,
                             UINT64_MAX};
    VEC_FOR_EACH (member, &group->members)
        if (may_call(search, member->rank)) {
            own.known++;
            own.entered = MIN(own.entered, member->entered);
        }
    return own;
}

/* Whether all who will enter a collective have. It counts one that lacks some. */
static bool judge(struct search *search, const struct home_group *group, uint64_t number,
                  const struct arrivals *arrivals)
{
    if (!search->rounds.is_last &&
        (!group->size || group->known < group->expected || number >= group->entered))
        return false;
    /* Many programs leave a communicator to MPI_Finalize on some ranks. */
    search->totals.partial_collectives +=
        arrivals->is_mixed ||
        (arrivals->count != group->size && arrivals->operation != MPI_OP_COMM_FREE);
    return true;
}

static struct packet *home_of(const struct search *search, uint64_t key, uint64_t number)
{
    const struct workers *workers = search->rounds.workers;

    return &workers->to[(key % workers->count + number % GROUP_HOMES) % workers->count];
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
            PUT_RECORD(home_of(search, own.key, each->number),
                       (struct arrivals_record){RECORD_OF_ARRIVALS, own.key, each->number,
                                                (uintptr_t)each, each->arrivals});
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
    sum->known += group->known;
    sum->entered = MIN(sum->entered, group->entered);
}

static void take_question(struct search *search, const struct arrivals_record *record,
                          unsigned sender)
{
    struct collectives *all = search->collectives;
    uint64_t key = record->key + record->number;
    uintptr_t place = (uintptr_t)table_get(&all->home_collectives, key);

    if (place)
        arrivals_add(&all->sums.items[place - 1].arrivals, &record->arrivals);
    search_check(
        search,
        (place || (vec_push(&all->sums, ((struct home_collective){record->key, record->number,
                                                                  record->arrivals, false})) &&
                   table_put(&all->home_collectives, key, (void *)(place = all->sums.count)))) &&
            vec_push(&all->questions,
                     ((struct home_question){place - 1, record->address, sender})));
}

void collectives_take_record(struct search *search, struct packet *packet, unsigned sender)
{
    if (record_type(packet) == RECORD_OF_GROUP) {
        TAKE_RECORD(packet, struct home_group, group);
        take_group(search, &group);
        return;
    }
    TAKE_RECORD(packet, struct arrivals_record, record);
    if (record.type == RECORD_OF_ARRIVALS) {
        take_question(search, &record, sender);
    } else {
        struct collective *collective = (struct collective *)(uintptr_t)record.address;

        collective->arrivals = record.arrivals;
        collective_close(search, collective);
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

    for (size_t i = 0; i < all->sums.count; i++) {
        struct home_collective *sum = &all->sums.items[i];
        uintptr_t place = (uintptr_t)table_get(&all->home_groups, sum->key);

        sum->is_closed =
            place && judge(search, &all->group_sums.items[place - 1], sum->number, &sum->arrivals);
    }
    VEC_FOR_EACH (question, &all->questions)
        if (all->sums.items[question.sum].is_closed)
            PUT_RECORD(
                &search->rounds.workers->to[question.worker],
                (struct arrivals_record){RECORD_OF_COLLECTIVE, .address = question.address,
                                         .arrivals = all->sums.items[question.sum].arrivals});
    all->group_sums.count = all->sums.count = all->questions.count = 0;
    empty(&all->home_groups);
    empty(&all->home_collectives);
}
