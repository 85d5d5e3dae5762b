/* litl_heap diff: two moments or two runs, by call site. */
#include "config.h"

#include "analysis/heap/site_match.h"
#include "utils/litl_heap/heap_command.h"

enum { LIVE, BLOCKS, ALLOCATED, CALLS, AT_PEAK };

struct run_totals {
    struct shares shares;
    struct phrase when;
    uint64_t peak, peak_resident;
    const char *resident_bound;
};

/* A site in both runs. One that a run lacks has zeros there. */
struct change {
    const struct share *shares[2];
    uint64_t size;
};

struct changes {
    VEC(struct change) list;
};

static void sum_sites(const struct query *query, const struct heap_analysis *analysis,
                      struct site_match *match, enum side side, struct shares *shares)
{
    const struct live_heap *whole = &analysis->whole.live_heap, *then = &analysis->state->live_heap;
    bool has_two_runs = query->older != query->analysis;

    *shares = (struct shares){.calls = query->calls,
                              .order = query->measure == MEASURE_LIVE ? LIVE : CALLS};
    /* Both replays number their stack totals alike. */
    FOR_EACH_STACK_TOTAL(stack_total, has_two_runs ? whole : then)
    {
        size_t number = (size_t)(stack_total - (has_two_runs ? whole : then)->stack_totals.items);
        struct amount live = {0}, allocated = {0};

        if (number < then->stack_totals.count) {
            live = replay_live(analysis->state, &then->stack_totals.items[number]);
            allocated = then->stack_totals.items[number].allocated;
        }
        shares_add(shares, &stack_total->origin,
                   (uint64_t[SHARE_VALUES]){
                       live.bytes, live.blocks, allocated.bytes, allocated.blocks,
                       has_two_runs ? live_heap_at_peak(whole, stack_total).bytes : 0});
        site_match_add(match, side, calls_site(shares->calls, &stack_total->origin),
                       stack_total->allocated);
    }
}

static int read_run(struct query *query, struct site_match *match, enum side side,
                    struct run_totals *run)
{
    struct heap_analysis *analysis = side == BEFORE ? query->older : query->analysis;
    int result = analysis_visit(analysis, side == BEFORE ? &query->since : &query->at, NULL, NULL);

    if (result && analysis != query->analysis)
        memcpy(query_report(query)->message, analysis->subject.input->report.message,
               sizeof query_report(query)->message);
    if (result)
        return result;
    sum_sites(query, analysis, match, side, &run->shares);
    run->when = analysis_when(analysis);
    run->peak = analysis->whole.live_heap.level.peak;
    struct resident_peaks resident = command_resident_peaks(analysis);
    run->peak_resident = resident.at_once;
    run->resident_bound = resident.is_lower_bound ? "no less than " : "";
    if (side == AFTER) {
        command_describe(analysis, query->view);
    } else {
        view_number(query->view, "since_ns", UNIT_TIME, analysis_elapsed_at_moment(analysis));
        analysis_note_warnings(analysis, &query->view->notes);
        query->view->gaps |= analysis_warnings(analysis).gaps;
    }
    analysis_close(analysis);
    return 0;
}

static const struct share *share_at(const struct shares *shares, const struct location *site)
{
    uintptr_t number = site ? (uintptr_t)table_get(&shares->numbers, site->id) : 0;

    return number ? &shares->list.items[number - 1] : NULL;
}

static struct changes list_changes(const struct run_totals *runs, const struct site_match *match)
{
    struct changes changes = {0};

    for (enum side side = BEFORE; side <= AFTER; side++)
        for (size_t i = 0; i < runs[side].shares.list.count; i++) {
            struct change change = {0};

            change.shares[side] = &runs[side].shares.list.items[i];
            change.shares[!side] = share_at(
                &runs[!side].shares, site_match_partner(match, side, change.shares[side]->site));
            if (side == BEFORE || !change.shares[BEFORE])
                must_push(&changes.list, change);
        }
    return changes;
}

static uint64_t value_of(const struct change *change, enum side side, unsigned value)
{
    return change->shares[side] ? change->shares[side]->values[value] : 0;
}

static uint64_t growth_of(const struct change *change, unsigned value)
{
    return value_of(change, AFTER, value) - value_of(change, BEFORE, value);
}

static const struct share *latest_of(const struct change *change)
{
    return change->shares[change->shares[AFTER] ? AFTER : BEFORE];
}

static int compare_changes(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    int order = larger_first(first->size, second->size);

    for (enum side side = BEFORE; !order && side <= AFTER; side++)
        order = larger_first(value_of(first, side, LIVE), value_of(second, side, LIVE));
    return order ? order : larger_first(latest_of(second)->site->id, latest_of(first)->site->id);
}

/* Puts the largest change of this value first, and gives the number of sites that have any. */
static size_t rank_changes(struct changes *changes, unsigned value)
{
    size_t count = 0;

    for (size_t i = 0; i < changes->list.count; i++) {
        uint64_t growth = growth_of(&changes->list.items[i], value);

        changes->list.items[i].size = (int64_t)growth < 0 ? 0 - growth : growth;
        count += growth != 0;
    }
    vec_sort(&changes->list, compare_changes);
    return count;
}

static void end_row(struct view *view, struct calls *calls, const struct change *change)
{
    const struct share *old = change->shares[BEFORE], *latest = latest_of(change);
    bool has_moved = old && old->site != latest->site;

    view_site(view, latest->site);
    if (has_moved) {
        view_string(view, "site_before", view_location_text(view, old->site));
        view_remark(view, "(was %s)", view_location_text(view, old->site));
    }
    view_stack(view, calls,
               old && !has_moved && old->heaviest > latest->heaviest ? &old->origin
                                                                     : &latest->origin);
    view_end_row(view);
}

static const struct heading headings[] = {
    {"bytes_change", "change", UNIT_BYTES_CHANGE},
    {"bytes_before", "before", UNIT_BYTES},
    {"bytes_after", "after", UNIT_BYTES},
    {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
    {"bytes_allocated_change", "allocated", UNIT_BYTES_CHANGE},
    {"allocations_change", "calls", UNIT_COUNT_CHANGE}};
#define PEAK_HEADINGS 3

/* `value` ranks the sites. */
static void put_changes(struct query *query, struct changes *changes, unsigned value)
{
    static const char *const words[] = {[LIVE] = "live bytes",
                                        [ALLOCATED] = "allocated bytes",
                                        [CALLS] = "calls",
                                        [AT_PEAK] = "bytes at the peak"};
    struct view *view = query->view;
    size_t changed = rank_changes(changes, value), count = MIN(changed, query->limit);
    unsigned bytes = value == AT_PEAK ? AT_PEAK : LIVE;

    view_break(view);
    if (!count && !view->is_json) {
        view_say(view, "  (no site has changed in its %s)", words[value]);
        return;
    }
    view_table(view, value == AT_PEAK ? "peak_sites" : "sites", headings,
               value == AT_PEAK ? PEAK_HEADINGS : COUNT_OF(headings), "site");
    for (size_t i = 0; i < count; i++) {
        const struct change *at = &changes->list.items[i];

        view_row(view, (uint64_t[]){growth_of(at, bytes), value_of(at, BEFORE, bytes),
                                    value_of(at, AFTER, bytes), growth_of(at, BLOCKS),
                                    growth_of(at, ALLOCATED), growth_of(at, CALLS)});
        end_row(view, query->calls, at);
    }
    view_end_table(view, changed - count);
}

static void put_live_bytes(struct view *view, const struct run_totals *runs,
                           const struct sides *sides)
{
    const uint64_t *before = runs[BEFORE].shares.totals, *after = runs[AFTER].shares.totals;

    view_say(view, "Live bytes: %s, from %s %s%s to %s %s%s",
             words_for(UNIT_BYTES_CHANGE, after[LIVE] - before[LIVE]).text, BYTES(before[LIVE]),
             runs[BEFORE].when.text, sides->before, BYTES(after[LIVE]), runs[AFTER].when.text,
             sides->after);
    view_number(view, "bytes_before", UNIT_BYTES, before[LIVE]);
    view_number(view, "bytes_after", UNIT_BYTES, after[LIVE]);
    view_number(view, "bytes_change", UNIT_BYTES_CHANGE, after[LIVE] - before[LIVE]);
    view_number(view, "blocks_change", UNIT_COUNT_CHANGE, after[BLOCKS] - before[BLOCKS]);
}

static void put_peaks(struct view *view, const struct run_totals *runs)
{
    const struct run_totals *before = &runs[BEFORE], *after = &runs[AFTER];

    view_break(view);
    view_say(view, "Peak bytes: %s, from %s to %s",
             words_for(UNIT_BYTES_CHANGE, after->peak - before->peak).text, BYTES(before->peak),
             BYTES(after->peak));
    if (before->peak_resident && after->peak_resident)
        view_say(view, "Peak resident: from %s%s to %s%s", before->resident_bound,
                 BYTES(before->peak_resident), after->resident_bound, BYTES(after->peak_resident));
    view_number(view, "peak_bytes_before", UNIT_BYTES, before->peak);
    view_number(view, "peak_bytes_after", UNIT_BYTES, after->peak);
    view_number(view, "peak_bytes_change", UNIT_BYTES_CHANGE, after->peak - before->peak);
    view_number(view, "peak_resident_bytes_before", UNIT_BYTES, before->peak_resident);
    view_number(view, "peak_resident_bytes_after", UNIT_BYTES, after->peak_resident);
}

static void put_comparison(struct query *query, const struct run_totals *runs,
                           struct site_match *match)
{
    struct sides sides = query_sides(query);

    site_match_pair(match, query->older->subject.input, query->analysis->subject.input);
    struct changes changes = list_changes(runs, match);
    put_live_bytes(query->view, runs, &sides);
    put_changes(query, &changes,
                query->measure == MEASURE_LIVE    ? LIVE
                : query->measure == MEASURE_CALLS ? CALLS
                                                  : ALLOCATED);
    if (query->older != query->analysis) {
        put_peaks(query->view, runs);
        if (query->view->is_json || query->at.kind != MOMENT_PEAK)
            put_changes(query, &changes, AT_PEAK);
    }
    free(changes.list.items);
}

int command_diff(struct query *query)
{
    struct site_match match = {0};
    struct run_totals runs[2] = {0};
    int result = read_run(query, &match, BEFORE, &runs[BEFORE]);

    if (!result && !(result = read_run(query, &match, AFTER, &runs[AFTER])))
        put_comparison(query, runs, &match);
    shares_free(&runs[BEFORE].shares);
    shares_free(&runs[AFTER].shares);
    site_match_free(&match);
    return result;
}
