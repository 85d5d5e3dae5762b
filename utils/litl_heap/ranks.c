/* litl_heap ranks: how memory is spread over the ranks, and why. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

struct standing {
    const struct member *member; /* in the replay of the whole run */
    uint64_t live, peak_resident;
};

/* In the order of the members, to be freed. */
static struct standing *find_standings(const struct heap_analysis *analysis)
{
    const struct live_heap *live_heap = &analysis->state->live_heap,
                           *whole = &analysis->whole.live_heap;
    struct standing *standings = must_alloc(live_heap->members.count, sizeof *standings);

    for (size_t i = 0; i < live_heap->members.count; i++)
        standings[i].member = &whole->members.items[i];
    for (size_t i = 0; i < live_heap->process_count; i++)
        if (replay_counts(analysis->state, &live_heap->process_heaps[i]))
            standings[live_heap->process_heaps[i].member - live_heap->members.items].live +=
                live_heap->process_heaps[i].live.bytes;
    for (size_t i = 0; i < whole->by_end.count; i++) {
        const struct process_heap *process_heap = whole->by_end.items[i];
        uint64_t *peak = &standings[process_heap->member - whole->members.items].peak_resident;

        *peak = MAX(*peak, space_peak_resident(process_heap, analysis->whole.last));
    }
    return standings;
}

static int compare_peaks(const void *a, const void *b)
{
    const struct member *first = ((const struct standing *)a)->member,
                        *second = ((const struct standing *)b)->member;
    int order = larger_first(first->level.peak, second->level.peak);

    return order ? order : (first > second) - (first < second);
}

void command_members(const struct query *query, size_t limit)
{
    static const struct heading headings[] = {{"peak_bytes", "peak", UNIT_BYTES},
                                              {"live_bytes", "live", UNIT_BYTES},
                                              {"bytes_allocated", "allocated", UNIT_BYTES},
                                              {"allocations", "calls", UNIT_COUNT}};
    struct standing *standings = find_standings(query->analysis);
    size_t count = query->analysis->whole.live_heap.members.count;
    struct view *view = query->view;

    qsort(standings, count, sizeof *standings, compare_peaks);
    view_number(view, "rank_count", UNIT_COUNT, count);
    view_table(view, "ranks", headings, COUNT_OF(headings), "rank or process");
    for (size_t i = 0; i < MIN(count, limit); i++) {
        const struct member *member = standings[i].member;
        const litl_process_info_t *info = &member->process->info;

        view_row(view,
                 (uint64_t[]){member->level.peak, standings[i].live, member->counts.allocated.bytes,
                              member->counts.allocated.blocks});
        view_name(view, "name", process_phrase(member->process).text);
        if (info->rank >= 0)
            view_number(view, "rank", UNIT_COUNT, (uint64_t)info->rank);
        view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)info->pid);
        view_string(view, "host", info->host);
        view_number(view, "peak_resident_bytes", UNIT_BYTES, standings[i].peak_resident);
        view_end_row(view);
    }
    view_end_table(view, count - MIN(count, limit));
    free(standings);
}

/* Where there are ranks, a launcher or a shell that has none is no part of the comparison. */
static bool has_ranks(const struct live_heap *live_heap)
{
    for (size_t i = 0; i < live_heap->members.count; i++)
        if (live_heap->members.items[i].process->info.rank >= 0)
            return true;
    return false;
}

/* Of the peaks if `standings` is null. */
static struct spread find_spread(const struct live_heap *live_heap,
                                 const struct standing *standings)
{
    struct spread spread = {.is_of_ranks = has_ranks(live_heap)};

    for (size_t i = 0; i < live_heap->members.count; i++) {
        const struct member *member = &live_heap->members.items[i];
        uint64_t bytes = standings ? standings[i].live : member->level.peak;

        if (spread.is_of_ranks && member->process->info.rank < 0)
            continue;
        if (!spread.count++ || bytes > spread.most) {
            spread.most = bytes;
            spread.largest = member;
        }
        spread.mean += bytes;
    }
    spread.mean /= MAX(spread.count, 1);
    return spread;
}

struct spread command_spread_of_peaks(const struct live_heap *live_heap)
{
    return find_spread(live_heap, NULL);
}

static void find_causes(struct shares *shares, const struct replay *replay,
                        const struct spread *spread, bool is_of_peaks)
{
    enum { EXCESS, LARGEST, MEAN };
    const struct live_heap *live_heap = &replay->live_heap;

    shares->order = LARGEST;
    FOR_EACH_STACK_TOTAL(stack_total, live_heap)
    {
        const struct member *member = live_heap->process_heaps[stack_total->process_heap].member;
        uint64_t bytes = (is_of_peaks ? live_heap_at_own_peak(live_heap, stack_total)
                                      : replay_live(replay, stack_total))
                             .bytes;

        if (!spread->is_of_ranks || member->process->info.rank >= 0)
            shares_add(shares, &stack_total->origin,
                       (uint64_t[SHARE_VALUES]){0, member == spread->largest ? bytes : 0, bytes});
    }
    for (size_t i = 0; i < shares->list.count; i++) {
        uint64_t *values = shares->list.items[i].values;

        values[MEAN] /= MAX(spread->count, 1);
        values[EXCESS] = values[LARGEST] - MIN(values[MEAN], values[LARGEST]);
    }
    shares->order = EXCESS;
    shares->drops_zeros = true;
}

static void put_imbalance(struct query *query, const struct replay *replay,
                          const struct standing *standings)
{
    static const struct heading headings[] = {{"excess_bytes", "excess", UNIT_BYTES},
                                              {"largest_bytes", "there", UNIT_BYTES},
                                              {"mean_bytes", "mean", UNIT_BYTES}};
    struct spread spread = find_spread(&replay->live_heap, standings);
    struct view *view = query->view;
    struct shares shares = {.calls = query->calls};
    uint64_t ratio = spread.mean ? share_of(spread.most, spread.mean) : share_of(1, 1);

    if (!spread.largest)
        return;
    view_break(view);
    view_say(view, "Imbalance %s: %s has %s, %.2f times the mean of %s",
             standings ? analysis_when(query->analysis).text : "of the peaks",
             process_phrase(spread.largest->process).text, BYTES(spread.most), (double)ratio / 1e6,
             BYTES(spread.mean));
    view_begin(view, standings ? "live" : "peak", '{');
    view_string(view, "largest", process_phrase(spread.largest->process).text);
    view_number(view, "max_bytes", UNIT_BYTES, spread.most);
    view_number(view, "mean_bytes", UNIT_BYTES, spread.mean);
    view_number(view, "imbalance", UNIT_SHARE, ratio);
    find_causes(&shares, replay, &spread, !standings);
    command_shares(view, "sites", &shares, headings, COUNT_OF(headings), query->limit, true);
    view_end(view, '}');
    shares_free(&shares);
}

int command_ranks(struct query *query)
{
    const struct heap_analysis *analysis = query->analysis;
    int result = query_visit(query);

    if (result)
        return result;
    struct standing *standings = find_standings(analysis);
    view_say(query->view, "Each one's own peak, and its live bytes %s",
             analysis_when(analysis).text);
    command_members(query, query->has_limit ? query->limit : query->view->is_json ? SIZE_MAX : 64);
    put_imbalance(query, &analysis->whole, NULL);
    put_imbalance(query, analysis->state, standings);
    free(standings);
    return 0;
}
