/* litl_heap watch: a running job's memory, and what has changed since the last screen. */
#include "config.h"

#include "utils/litl_heap/watch.h"

#include "analysis/filter/known_gaps.h"
#include "analysis/heap/followed_heap.h"
#include "read/roles.h"
#include "utils/common/view_kept.h"

enum { BYTES_LIVE, BLOCKS_LIVE, BYTES_ALLOCATED, CALLS, FIGURE_COUNT };

struct heap_watch {
    struct request *request;
    struct followed_heap job;

    /* Of the last screen. The sites go by their text, which outlasts a trace set. */
    uint64_t live;
    struct amount allocated;
    struct table sites;
};

static uint64_t per_second(uint64_t change, uint64_t nanoseconds)
{
    double rate = nanoseconds ? 1e9 * (double)(int64_t)change / (double)nanoseconds : 0;

    return (uint64_t)(int64_t)MAX(MIN(rate, 1e18), -1e18);
}

static void put_totals(struct heap_watch *watch, struct screen *screen,
                       const struct heap_summary *summary)
{
    const struct holdings *now = &summary->holdings;
    const struct amount allocated = summary->counts.allocated;
    uint64_t growth = per_second(now->live.bytes - watch->live, screen->recent);
    uint64_t bytes =
        per_second(gain_since(watch->allocated.bytes, allocated.bytes), screen->recent);
    uint64_t calls =
        per_second(gain_since(watch->allocated.blocks, allocated.blocks), screen->recent);
    struct view *view = screen->view;
    bool has_rates = screen->recent; /* a summary may be the same as on the last screen */

    view_number(view, "live_bytes", UNIT_BYTES, now->live.bytes);
    view_number(view, "live_blocks", UNIT_COUNT, now->live.blocks);
    view_number(view, "resident_bytes", UNIT_BYTES, now->resident);
    view_number(view, "peak_bytes", UNIT_BYTES, summary->peak);
    view_number(view, "peak_ns", UNIT_TIME, summary->peak_time);
    view_number(view, "bytes_allocated", UNIT_BYTES, allocated.bytes);
    view_number(view, "allocations", UNIT_COUNT, allocated.blocks);
    if (has_rates) {
        view_number(view, "growth_bytes_per_second", UNIT_BYTES_CHANGE, growth);
        view_number(view, "allocated_bytes_per_second", UNIT_BYTES, bytes);
        view_number(view, "allocations_per_second", UNIT_COUNT, calls);
    }
    view_say(view, "Live %s in %s block%s%s%s%s", BYTES(now->live.bytes), COUNT(now->live.blocks),
             PLURAL(now->live.blocks), has_rates ? ", " : "",
             has_rates ? words_for(UNIT_BYTES_CHANGE, growth).text : "",
             has_rates ? " a second" : "");
    view_say(view, "Peak %s at %s%s%s", BYTES(summary->peak), TIME(summary->peak_time),
             now->resident ? "; resident " : "", now->resident ? BYTES(now->resident) : "");
    if (has_rates)
        view_say(view, "Allocating %s a second, in %s call%s; %s in all", BYTES(bytes),
                 COUNT(calls), PLURAL(calls), BYTES(allocated.bytes));
    else
        view_say(view, "Allocated %s in all; nothing new since the last screen",
                 BYTES(allocated.bytes));
    watch->live = now->live.bytes;
    watch->allocated = allocated;
}

static uint64_t key_of(struct view *view, const struct location *site)
{
    return hash_string(0, view_location_label(view, site));
}

static void put_site(const struct heap_watch *watch, struct view *view, const struct shares *sites,
                     const struct share *share)
{
    const uint64_t *now = share->values,
                   *last = table_get(&watch->sites, key_of(view, share->site));
    const uint64_t *before = last ? last : (const uint64_t[FIGURE_COUNT]){0};

    view_row(view, (uint64_t[]){now[BYTES_LIVE], now[BYTES_LIVE] - before[BYTES_LIVE],
                                now[BLOCKS_LIVE], now[BYTES_ALLOCATED],
                                gain_since(before[BYTES_ALLOCATED], now[BYTES_ALLOCATED]),
                                now[CALLS], gain_since(before[CALLS], now[CALLS]),
                                share_of(now[sites->order], sites->totals[sites->order])});
    view_site(view, share->site);
    view_end_row(view);
}

/* Text has only the columns of the figure that ranks, so that names fit beside them. */
static void put_sites(struct heap_watch *watch, struct screen *screen, const struct shares *sites)
{
    bool by_live = sites->order == BYTES_LIVE, by_bytes = sites->order == BYTES_ALLOCATED;
    bool by_calls = sites->order == CALLS;
    const struct heading headings[] = {
        {"live_bytes", by_live ? "live" : NULL, UNIT_BYTES},
        {"change_bytes", by_live ? "change" : NULL, UNIT_BYTES_CHANGE},
        {"live_blocks", by_live ? "blocks" : NULL, UNIT_COUNT},
        {"bytes_allocated", by_bytes ? "allocated" : NULL, UNIT_BYTES},
        {"recent_bytes_allocated", by_bytes ? "recently" : NULL, UNIT_BYTES},
        {"allocations", by_calls ? "calls" : NULL, UNIT_COUNT},
        {"recent_allocations", by_calls ? "recently" : NULL, UNIT_COUNT},
        {"share", "share", UNIT_SHARE}};
    struct view *view = screen->view;
    size_t count = 0, rows = screen_rows(screen, 0);

    while (count < sites->list.count && sites->list.items[count].values[sites->order])
        count++;
    view_break(view);
    view_table(view, "sites", headings, COUNT_OF(headings), "site");
    for (size_t i = 0; i < MIN(count, rows); i++)
        put_site(watch, view, sites, &sites->list.items[i]);
    view_end_table(view, count - MIN(count, rows));

    table_free(&watch->sites, free);
    VEC_FOR_EACH (share, &sites->list) {
        uint64_t key = key_of(view, share.site), *kept = table_get(&watch->sites, key);

        must(kept || (kept = table_add(&watch->sites, key, FIGURE_COUNT * sizeof *kept)));
        memcpy(kept, share.values, FIGURE_COUNT * sizeof *kept);
    }
}

static void put_figures(struct heap_watch *watch, struct screen *screen,
                        struct heap_summary *summary, struct shares *sites)
{
    must(!sites->calls->has_failed);
    put_totals(watch, screen, summary);
    if (summary->rank_count > 1 || screen->view->is_json) {
        size_t rows = screen_rows(screen, 1);

        view_break(screen->view);
        command_rank_table(screen->view, summary, rows);
    }
    put_sites(watch, screen, sites);
    free(summary->ranks);
    shares_free(sites);
}

static struct shares no_sites(struct request *request)
{
    enum measure measure = request->query.measure;

    return (struct shares){&request->calls, .order = measure + (measure > MEASURE_LIVE)};
}

static int take(void *context, struct follower *follower)
{
    must(followed_heap_take(&((struct heap_watch *)context)->job, follower));
    return 0;
}

static int draw(void *context, struct screen *screen, struct follower *follower)
{
    struct heap_watch *watch = context;
    struct heap_scope scope = watch->job.scope;
    struct shares sites = no_sites(watch->request);
    struct view *view = screen->view;
    struct heap_summary summary;

    scope.heap = roles_find_heap(follower->set, scope.heap);
    view_string(view, "heap", scope.heap);
    view->gaps |= scope_gaps(&scope, &view->notes);
    must(followed_heap_sum(&watch->job, &summary, &sites));
    if (!watch->job.heap_events && !sites.list.count)
        notes_add(&view->notes, "no allocation in the heap \"%.100s\" so far.", scope.heap);
    if (summary.counts.failed)
        notes_add(&view->notes, "%s allocation%s failed.", COUNT(summary.counts.failed),
                  PLURAL(summary.counts.failed));
    if (follower->all.items[0]->process->info.sample_interval)
        notes_add(&view->notes, "allocations are sampled, so the figures are estimates.");
    put_figures(watch, screen, &summary, &sites);
    return 0;
}

static bool has_events(const struct trace_set *set)
{
    VEC_FOR_EACH (process, &set->processes)
        if (process->event_count)
            return true;
    return false;
}

static int draw_whole(void *context, struct screen *screen, struct trace_set *whole)
{
    struct heap_watch *watch = context;
    struct request *request = watch->request;
    struct heap_analysis analysis = {.scope = watch->job.scope};
    struct shares sites = no_sites(request);
    struct heap_summary summary;

    analysis.scope.input = whole;
    analysis.scope.heap = roles_find_heap(whole, analysis.scope.heap);
    calls_forget(&request->calls);
    int result = request_check_summaries(request, whole);
    if (!result)
        result = analysis_visit(&analysis, &request->query.at, NULL, NULL);
    if (!result) {
        view_kept(screen->view, whole, &request->filter);
        command_describe(&analysis, screen->view);
        must(heap_summarize(&analysis, false, &summary));
        heap_sites(&analysis, &sites,
                   FIGURES(LIVE_BYTES, LIVE_BLOCKS, ALLOCATED_BYTES, ALLOCATED_BLOCKS));
        put_figures(watch, screen, &summary, &sites);
    } else if (!screen->is_last && (result == -ENODATA || result == -ENOENT)) {
        /* The heap, the process or the first totals may be yet to come. */
        if (has_events(whole))
            notes_add(&screen->view->notes, "%s.", whole->report.message);
        else
            notes_add(&screen->view->notes, "the summary has no totals yet.");
        put_sites(watch, screen, &sites);
        result = 0;
    }
    analysis_close(&analysis);
    calls_forget(&request->calls);
    return result;
}

static void forget(void *context)
{
    followed_heap_free(&((struct heap_watch *)context)->job);
}

int heap_watch(struct request *request, struct trace_set *input)
{
    struct heap_watch own = {request, .job.scope = request->scope};
    struct watch watch = {{input, &request->filter, .symbols = &request->symbols},
                          request->watch,
                          request->is_json,
                          request->query.has_limit ? request->query.limit : 0,
                          request->subcommand->limit,
                          &own,
                          take,
                          draw,
                          forget,
                          draw_whole};

    symbols_attach(&request->symbols, input);
    own.job.scope.input = input;
    own.job.scope.skips_histograms = true;
    int result = watch_run(&watch, request->paths, request->path_count);
    table_free(&own.sites, free);
    return result;
}
