/* Chooses the slices in which a peak can lie, and merges their changes. */
#include "config.h"

#include "analysis/heap/peaks.h"

struct change_list {
    const struct change_ref *refs; /* cell by cell */
    size_t count;
};

struct peak_search {
    struct slice_sum cells[CELLS]; /* of the whole job */
    bool is_chosen[CELLS];
    struct candidate {
        uint32_t cell;
        uint64_t level; /* at its start */
        struct summit summit;
    } candidates[CELLS];
    size_t count, first_own;
    uint64_t changes;              /* in the candidates */
    VEC(struct change_list) lists; /* that have the changes of this worker's candidates */
};

struct peak_search *peak_search_new(void)
{
    return calloc(1, sizeof(struct peak_search));
}

void peak_search_free(struct peak_search *search)
{
    if (search)
        free(search->lists.items);
    free(search);
}

static void add_cells(struct slice_sum *sums, const struct slice_sum *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = (struct slice_sum){sums[i].net + parts[i].net, sums[i].rise + parts[i].rise,
                                     sums[i].count + parts[i].count};
}

/* Packs, or adds from a packet, the share of the slices that is worker `adder`'s. */
static void pass_cells(struct round *round, unsigned adder, uint32_t gauges, struct packet *to,
                       struct packet *from)
{
    const struct workers *workers = round->job->input->workers;
    size_t first = workers_first(workers, adder, round->slices);
    size_t count = workers_first(workers, adder + 1, round->slices) - first;

    for (size_t gauge = 0; count && gauge < GAUGES; gauge++) {
        struct slice_sum *part = round->search->cells + gauge * SLICES_MAX + first;

        if (!(gauges >> gauge & 1))
            continue;
        if (to)
            packet_put(to, part, count * sizeof *part);
        else if (adder == workers->index)
            add_cells(part, packet_view(from, count * sizeof *part), count);
        else
            packet_take(from, part, count * sizeof *part);
    }
}

/* Each worker adds up a share of the slices, and then tells all the others. */
static void exchange_cells(struct round *round, struct workers *workers)
{
    struct change_sums sums = {0, round->sums.gauges, round->sums.has_huge};
    unsigned self = workers->index;

    for (unsigned peer = 0; peer < workers->count; peer++)
        if (peer != self && sums.gauges) {
            packet_put(&workers->to[peer], &sums, sizeof sums);
            pass_cells(round, peer, sums.gauges, &workers->to[peer], NULL);
        }
    if (!live_heap_exchange(round->job))
        return;
    for (unsigned peer = 0; peer < workers->count; peer++)
        if (packet_take(&workers->from[peer], &sums, sizeof sums)) {
            change_sums_add(&round->sums, sums);
            pass_cells(round, self, sums.gauges, NULL, &workers->from[peer]);
        }
    for (unsigned peer = 0; peer < workers->count; peer++)
        if (peer != self)
            pass_cells(round, self, round->sums.gauges, &workers->to[peer], NULL);
    if (!round->sums.gauges || !live_heap_exchange(round->job))
        return;
    for (unsigned peer = 0; peer < workers->count; peer++)
        if (peer != self)
            pass_cells(round, peer, round->sums.gauges, NULL, &workers->from[peer]);
}

static void sum_cells(struct round *round)
{
    for (size_t gauge = 0, at = 0; gauge < GAUGES; gauge++, at += SLICES_MAX) {
        memset(round->search->cells + at, 0, round->slices * sizeof(struct slice_sum));
        for (size_t i = 0; i < round->group_count; i++)
            add_cells(round->search->cells + at, round->groups[i].cells + at,
                      round->groups[i].used[gauge]);
    }
    if (round->job->input->workers)
        exchange_cells(round, round->job->input->workers);
}

/* A slice matters if it may pass `known`, and come up to the highest level between slices. Gives
 * the level at the end. */
static uint64_t choose_cells(struct round *round, enum gauge gauge, uint64_t start, uint64_t known)
{
    struct peak_search *search = round->search;
    const struct slice_sum *cells = search->cells + (size_t)gauge * SLICES_MAX;
    bool has_bounds = !round->sums.has_huge && !(start >> 62);
    uint64_t level = start, reached = 0;

    if (!(round->sums.gauges >> gauge & 1))
        return start;
    for (size_t i = 0; i < round->slices; i++) {
        level += cells[i].net;
        reached = MAX(reached, level);
    }
    level = start;
    for (uint32_t i = 0; i < round->slices; level += cells[i++].net) {
        uint64_t bound = level + cells[i].rise;

        if (!cells[i].count || (has_bounds && (bound <= known || bound < reached)))
            continue;
        search->is_chosen[gauge * SLICES_MAX + i] = true;
        search->candidates[search->count++] =
            (struct candidate){gauge * SLICES_MAX + i, .level = level};
        search->changes += cells[i].count;
    }
    return level;
}

static void choose_in_group(const struct round *round, struct rank_group *group)
{
    group->has_failed |= !peaks_choose(round, group, round->search->is_chosen);
}

/* How many of the list are in earlier cells. */
static size_t count_before(struct change_list list, uint32_t cell)
{
    size_t low = 0;

    for (size_t high = list.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (list.refs[middle].cell < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct change_list cut_list(struct change_list list, uint32_t first, uint32_t last)
{
    size_t start = count_before(list, first), count = count_before(list, last + 1) - start;

    return (struct change_list){count ? list.refs + start : NULL, count};
}

static struct change_list list_of(const struct rank_group *group)
{
    return (struct change_list){group->chosen.items, group->chosen.count};
}

/* Sends each candidate's changes to the worker that is to merge them. */
static void exchange_changes(struct round *round, struct workers *workers)
{
    struct peak_search *search = round->search;

    for (unsigned peer = 0; peer < workers->count; peer++) {
        size_t first = workers_first(workers, peer, search->count);
        size_t end = workers_first(workers, peer + 1, search->count);

        for (size_t i = 0; first < end && peer != workers->index && i < round->group_count; i++) {
            struct change_list list =
                cut_list(list_of(&round->groups[i]), search->candidates[first].cell,
                         search->candidates[end - 1].cell);
            uint64_t count = list.count;

            packet_put(&workers->to[peer], &count, count ? sizeof count : 0);
            packet_put(&workers->to[peer], list.refs, list.count * sizeof *list.refs);
        }
    }
    if (!live_heap_exchange(round->job))
        return;
    for (struct packet *from = workers->from; from < workers->from + workers->count; from++)
        for (uint64_t count; packet_take(from, &count, sizeof count);)
            round->job->has_failed |= !vec_push(
                &search->lists,
                (struct change_list){packet_view(from, (size_t)count * sizeof(struct change_ref)),
                                     (size_t)count});
}

/* A thread borrows the spare room of the group that has its number. */
static void merge_candidate(void *context, size_t task, unsigned thread)
{
    struct round *round = context;
    struct peak_search *search = round->search;
    struct candidate *candidate = &search->candidates[search->first_own + task];
    change_refs_t *room = &round->groups[thread].spare;
    size_t count = 0;

    if (!vec_reserve(room, 2 * (size_t)search->cells[candidate->cell].count)) {
        round->groups[thread].has_failed = true;
        return;
    }
    VEC_FOR_EACH (whole, &search->lists) {
        struct change_list list = cut_list(whole, candidate->cell, candidate->cell);

        if (list.count)
            memcpy(room->items + count, list.refs, list.count * sizeof *list.refs);
        count += list.count;
    }
    changes_sort(room->items, room->items + count, count);
    candidate->summit = changes_climb(candidate->level, room->items, count);
}

static void keep_higher(struct summit *best, const struct summit *later)
{
    if (later->bytes > best->bytes)
        *best = *later;
}

static void merge_candidates(struct round *round, struct summit best[GAUGES])
{
    struct peak_search *search = round->search;
    struct live_heap *job = round->job;
    struct workers *workers = job->input->workers;
    size_t end =
        workers ? workers_first(workers, workers->index + 1, search->count) : search->count;
    struct summit theirs[GAUGES];

    search->first_own = workers ? workers_first(workers, workers->index, search->count) : 0;
    search->lists.count = 0;
    round_share_groups(round, round->sums.count / 2, choose_in_group);
    for (size_t i = 0; i < round->group_count; i++)
        job->has_failed |= !vec_push(&search->lists, list_of(&round->groups[i]));
    if (workers && !job->has_failed)
        exchange_changes(round, workers);
    if (!job->has_failed)
        round_share(round, end - search->first_own, search->changes, merge_candidate, round);
    for (const struct candidate *at = search->candidates + search->first_own;
         at < search->candidates + end; at++)
        keep_higher(&best[at->cell / SLICES_MAX], &at->summit);
    if (!workers || !live_heap_tell_all(job, best, sizeof theirs))
        return;
    memset(best, 0, sizeof theirs);
    for (unsigned i = 0;
         i < workers->count && packet_take(&workers->from[i], theirs, sizeof theirs); i++)
        for (size_t gauge = 0; gauge < GAUGES; gauge++)
            keep_higher(&best[gauge], &theirs[gauge]);
}

/* Only the worker that replays the process knows the step. */
void level_take_summit(struct level *level, const struct round *round, const struct summit *summit)
{
    const struct process_heap *heap = &round->job->process_heaps[summit->ref.process];

    if (summit->bytes <= level->peak)
        return;
    level->peak = summit->bytes;
    level->peak_time = (int64_t)((uint64_t)round->first + summit->ref.key / 2);
    level->peak_process = summit->ref.process;
    level->peak_change = summit->ref.index;
    level->peak_step =
        heap->changes.count ? change_log_step(&heap->changes, summit->ref.index) : UINT64_MAX;
}

void peaks_find(struct round *round)
{
    struct peak_search *search = round->search;
    struct live_heap *job = round->job;
    struct summit best[GAUGES] = {0};

    if (!round->sums.gauges && !job->input->workers)
        return;
    while (search->count)
        search->is_chosen[search->candidates[--search->count].cell] = false;
    search->changes = 0;
    sum_cells(round);
    job->level.bytes =
        choose_cells(round, GAUGE_BLOCKS, job->level.bytes, MIN(job->level.peak, job->highest));
    job->resident = choose_cells(round, GAUGE_RESIDENT, job->resident, job->peak_resident);
    job->mapped = choose_cells(round, GAUGE_MAPPED, job->mapped, job->peak_mapped);
    if (search->count && !job->has_failed)
        merge_candidates(round, best);
    if (job->has_failed)
        return;
    level_take_summit(&job->level, round, &best[GAUGE_BLOCKS]);
    job->highest = MAX(job->highest, best[GAUGE_BLOCKS].bytes);
    job->peak_resident = MAX(job->peak_resident, best[GAUGE_RESIDENT].bytes);
    job->peak_mapped = MAX(job->peak_mapped, best[GAUGE_MAPPED].bytes);
}
