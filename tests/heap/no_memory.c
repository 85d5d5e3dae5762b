/* Every result of a heap's analysis, and its view, with each allocation failing in turn. */
#include "config.h"

#include <limits.h>

#include "analysis/heap/history.h"
#include "analysis/heap/results.h"
#include "no_memory.h"
#include "output/table/view.h"
#include "read/roles.h"

struct work {
    const char *trace, *moment;
    struct trace_set input;
    struct filter filter;
    uint64_t allocated; /* by the latest whole result */
};

static void find_sites(const struct heap_analysis *analysis, struct calls *calls)
{
    struct shares sites = {calls, .keeps_parts = true}, failures = heap_failures(analysis, calls);
    struct heap_churn churn = heap_churn(analysis, calls);
    struct flames flames = {0};
    size_t count;

    heap_sites(analysis, &sites, FIGURES(ALLOCATED_BYTES, OF_RUN | PEAK_BYTES));
    VEC_FOR_EACH (share, &sites.list)
        shares_heaviest_stack(&sites, &share, &count);
    shares_keep_leaders(&sites, 2);
    heap_tree(analysis, calls, &flames.tree, ALLOCATED_BYTES);
    struct tree_link *links = tree_links(&flames.tree);
    flames_count(&flames, calls, 1, &analysis->whole.live_heap.stack_totals.items[1].origin, 8);
    flames_keep(&flames, "end", 0, 100);
    calls_check(calls, flames_finish(&flames) && links);
    free(links);
    flames_free(&flames);
    shares_free(&sites);
    shares_free(&failures);
    shares_free(&churn.short_lived);
    shares_free(&churn.grown);
    shares_free(&churn.cross_thread);
}

static void find_leaks(const struct heap_analysis *analysis, struct calls *calls)
{
    struct suppression rule = {.wildcard = (char *)"*nothing*"};
    struct suppressions suppressions = {.list = {&rule, 1, 1}};
    struct heap_leaks leaks;

    heap_leaks_find(analysis, calls, &leaks);
    leaks.wants_stacks = leaks.wants_all_stacks = true;
    heap_leaks_sum(analysis, &leaks, &suppressions, NULL, NULL);
    heap_leaks_free(&leaks);
    table_free(&suppressions.verdicts, NULL);
}

static void find_layout(const struct heap_analysis *analysis, struct calls *calls)
{
    struct layout layout;
    struct raster raster = {0};
    struct heap_pages pages;

    heap_pages(analysis, calls, &pages);
    shares_free(&pages.pins);
    if (calls_check(calls, layout_build(&layout, &analysis->state->live_heap,
                                        layout_largest_heap(analysis->state)) &&
                               raster_build(&raster, &layout, layout.regions.items,
                                            layout.regions.count, 64))) {
        struct cell_classes classes =
            heap_classify_cells(analysis, calls, &layout, &raster, COLOUR_SITE);

        free(classes.cells);
        shares_free(&classes.sites);
    }
    raster_free(&raster);
    layout_free(&layout);
}

/* The other run is a copy, which has the sites matched as after a rebuild. */
static void find_changes(const struct heap_analysis *analysis, struct calls *calls)
{
    struct heap_diff diff = {0};

    for (enum side side = BEFORE; side <= AFTER; side++)
        heap_diff_add(&diff, side, analysis, calls, DIFF_LIVE, true);
    heap_diff_pair(&diff, &(struct trace_set){0}, analysis->scope.input);
    assert_true(calls->has_failed || (diff.changes.count && !heap_diff_rank(&diff, DIFF_LIVE)));
    heap_diff_free(&diff);
}

static void show_summary(const struct heap_analysis *analysis, struct calls *calls,
                         struct work *work)
{
    struct heap_summary summary;
    heap_deaths_t deaths;
    struct out out;
    struct view view = {.out = &out};

    if (calls_check(calls, heap_summarize(analysis, true, &summary))) {
        struct shares causes = heap_imbalance(analysis, calls, &summary.of_peaks);

        heap_finding(analysis, calls, &summary);
        work->allocated = summary.counts.allocated.blocks;
        shares_free(&causes);
    }
    free(summary.ranks);
    calls_check(calls, heap_deaths(analysis, true, &deaths));
    free(deaths.items);
    if (calls_check(calls, out_init(&out, -1) && view_open(&view))) {
        analysis_note_warnings(analysis, &view.notes);
        notes_add(&view.notes, "one more.");
        view_figure(&view, "peak", "peak", UNIT_BYTES, summary.peak);
        view_close(&view);
        calls_check(calls, !out.error);
    }
    out_free(&out);
}

static int analyse(void *context)
{
    struct work *work = context;
    struct heap_analysis analysis = {
        .scope = {&work->input, &work->filter, roles_find_heap(&work->input, NULL), 0}};
    struct calls calls = {0};
    struct report *report = &work->input.report;
    struct heap_history history = {0};
    struct moment moment;

    assert_true(moment_parse(&moment, work->moment));
    report->trouble = 0;
    int result = analysis_prepare(&analysis, &moment, &calls);
    if (!result && !(result = analysis_visit(&analysis, &moment, NULL, NULL)))
        result = analysis_finish(&analysis, &moment);
    if (!result)
        find_leaks(&analysis, &calls);
    if (!result && !(result = heap_history_find(&history, &analysis, &moment, &calls))) {
        find_sites(&analysis, &calls);
        find_layout(&analysis, &calls);
        find_changes(&analysis, &calls);
        show_summary(&analysis, &calls, work);
    }
    heap_history_free(&history);
    analysis_close(&analysis);
    calls_free(&calls);
    /* The reader skips what it has no memory for, and says so as it does of damage. */
    return calls.has_failed || report->trouble ? -ENOMEM : result;
}

static void check(struct work work)
{
    char path[PATH_MAX], *paths[] = {path};

    snprintf(path, sizeof path, "%s/tests/formats/v1/%s", getenv("LITL_SOURCE"), work.trace);
    assert_int_equal(trace_set_add_all(&work.input, paths, 1, NULL), 0);
    assert_int_equal(analyse(&work), 0);
    uint64_t allocated = work.allocated;
    assert_true(each_allocation_fails(analyse, &work) > 50);
    assert_true(allocated && work.allocated == allocated);
    trace_set_free(&work.input);
    filter_free(&work.filter);
}

static void fails_cleanly_at_the_end(void **state)
{
    (void)state;
    check((struct work){"snapshot.litl", .moment = "end"});
}

static void fails_cleanly_at_the_peak(void **state)
{
    (void)state;
    check((struct work){"named.litl", .moment = "peak"});
}

int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(fails_cleanly_at_the_end),
                                       cmocka_unit_test(fails_cleanly_at_the_peak)};

    return RUN_CASES(cases);
}
