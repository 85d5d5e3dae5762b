/* MPI's communicators and groups, with the ranks that the archive has. */
#include "config.h"

#include "output/export/otf2_mpi.h"

#include <inttypes.h>
#include <stdio.h>

#ifdef HAVE_OTF2

static void add_member(const struct otf2_step *step, struct otf2_comm *comm, int64_t id,
                       member_list_t *group, const struct mpi_rank *rank)
{
    const struct collective_count *count = flows_collectives(step->flows, rank, id);

    if (table_get(&comm->places, (uint64_t)rank->number) ||
        !otf2_has_memory(step->otf2, vec_push(group, rank->index)))
        return;
    export_remember(step->otf2->export, &comm->places, (uint64_t)rank->number, group->count);
    comm->first = MAX(comm->first, count ? count->first : 0);
    comm->end = MIN(comm->end, count ? count->end : 0);
    for (size_t i = 0; count && i < count->hidden.count; i++)
        otf2_has_memory(step->otf2, vec_push(&comm->hidden, count->hidden.items[i]));
}

static int compare_ranges(const void *a, const void *b)
{
    return COMPARE(((const struct call_range *)a)->first, ((const struct call_range *)b)->first);
}

static void join_ranges(call_ranges_t *ranges)
{
    size_t count = 0;

    vec_sort(ranges, compare_ranges);
    VEC_FOR_EACH (range, ranges)
        if (count && range.first <= ranges->items[count - 1].end)
            ranges->items[count - 1].end = MAX(ranges->items[count - 1].end, range.end);
        else
            ranges->items[count++] = range;
    ranges->count = count;
}

static int compare_with_range(const void *number, const void *element)
{
    const struct call_range *range = element;

    return *(const uint64_t *)number < range->first ? -1 : *(const uint64_t *)number >= range->end;
}

static void define(const struct otf2_step *step, struct otf2_comm *comm,
                   const struct communicator *source)
{
    struct otf2 *otf2 = step->otf2;
    member_list_t groups[2] = {{0}};
    int64_t place = 0;
    char name[48] = "MPI_COMM_WORLD";

    comm->end = UINT64_MAX;
    VEC_FOR_EACH (run, &source->runs)
        for (int64_t i = 0; i < run.count; i++, place++) {
            const struct mpi_rank *rank =
                ranks_peer(&step->flows->messages.ranks, source->definer, run.first + i * run.step);

            if (rank)
                add_member(step, comm, source->id, &groups[place >= source->size], rank);
        }
    join_ranges(&comm->hidden);
    if (source->id != MPI_WORLD_ID)
        snprintf(name, sizeof name, "Comm %" PRId64, source->id);
    comm->is_inter = groups[1].count;
    OTF2_GroupRef local = otf2_group(otf2, OTF2_PARADIGM_MPI, groups[0].items, groups[0].count);
    comm->reference = otf2_add_comm(
        otf2, name, local,
        comm->is_inter ? otf2_group(otf2, OTF2_PARADIGM_MPI, groups[1].items, groups[1].count)
                       : OTF2_UNDEFINED_GROUP);
    free(groups[0].items);
    free(groups[1].items);
}

/* Null when out of memory. Once published, it does not change. */
static struct otf2_comm *find_comm(const struct otf2_step *step, const struct communicator *source)
{
    struct otf2 *otf2 = step->otf2;
    uint64_t key = otf2_key(OTF2_KEY_COMM, "", source->index);
    struct otf2_comm *comm = (struct otf2_comm *)otf2_recall(otf2, key);

    if (!comm) {
        if (!(comm =
                  otf2_entry(otf2, &otf2_call_globals(otf2)->comms, source->index, sizeof *comm)))
            return NULL;
        define(step, comm, source);
        otf2_publish(otf2, key, (uintptr_t)comm);
    }
    export_remember(otf2->export, &otf2->calls->comms, source->index, (uintptr_t)comm);
    return comm;
}

const struct otf2_comm *otf2_comm_of(const struct otf2_step *step)
{
    struct otf2_calls *calls = step->otf2->calls;
    const struct communicator *source = ranks_communicator(
        &step->flows->messages.ranks, calls->rank, call_number(step->call, MPI_FIELD_COMM, -1));
    struct otf2_comm *comm = source ? table_get(&calls->comms, source->index) : NULL;

    if (!comm && source)
        comm = find_comm(step, source);
    return comm && table_get(&comm->places, (uint64_t)calls->rank->number) ? comm : NULL;
}

void otf2_free_comm(void *comm)
{
    table_free(&((struct otf2_comm *)comm)->places, NULL);
    free(((struct otf2_comm *)comm)->hidden.items);
    free(comm);
}

uint32_t otf2_rank_in(const struct otf2_comm *comm, int64_t world_rank)
{
    return (uint32_t)(uintptr_t)table_get(&comm->places, (uint64_t)world_rank) - 1;
}

OTF2_GroupRef otf2_group_of_call(const struct otf2_step *step)
{
    const struct ranks *ranks = &step->flows->messages.ranks;
    const char *text = call_text(step->call, MPI_FIELD_MEMBERS);
    member_list_t members = {0};

    if (!call_has(step->call, MPI_FIELD_MEMBERS))
        return OTF2_UNDEFINED_GROUP;
    for (struct rank_run run; (run = rank_run_take(&text)).count;)
        for (int64_t i = 0; i < run.count && members.count < ranks->list.count; i++) {
            const struct mpi_rank *rank =
                ranks_peer(ranks, step->otf2->calls->rank, run.first + i * run.step);

            otf2_has_memory(step->otf2, !rank || vec_push(&members, rank->index));
        }
    OTF2_GroupRef group = otf2_group(step->otf2, OTF2_PARADIGM_MPI, members.items, members.count);
    free(members.items);
    return group;
}

static uint64_t take_number(struct collective_count *count)
{
    const struct call_range *hidden = count->hidden.items;
    uint64_t number = MAX(count->next, count->first);

    while (count->next_hidden < count->hidden.count && hidden[count->next_hidden].first <= number) {
        number = MAX(number, hidden[count->next_hidden].end);
        count->next_hidden++;
    }
    count->next = number + 1;
    return number;
}

bool otf2_shows_collective(const struct otf2_step *step, const struct otf2_comm *comm)
{
    struct collective_count *count = flows_collectives(step->flows, step->otf2->calls->rank,
                                                       call_number(step->call, MPI_FIELD_COMM, -1));
    uint64_t number = count && step->event->time > step->flows->selection->from &&
                              step->event->time >= step->otf2->calls->rank->process->info.kept_from
                          ? take_number(count)
                          : UINT64_MAX;
    bool is_shown =
        number >= comm->first && number < comm->end &&
        !(comm->hidden.count && bsearch(&number, comm->hidden.items, comm->hidden.count,
                                        sizeof *comm->hidden.items, compare_with_range));

    step->otf2->export->omitted[OMITTED_COLLECTIVES] += !is_shown;
    return is_shown;
}

#endif
