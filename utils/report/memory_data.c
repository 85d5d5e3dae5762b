/* The page's data on one heap. Each part has a bound, so that all stay under 7 MB. */
#include "config.h"

#include "utils/report/memory_data.h"

#include <errno.h>

#include "analysis/heap/history.h"
#include "utils/litl_heap/picture.h"
#include "utils/litl_heap/shortage_view.h"
#include "utils/litl_heap/snapshot_commands.h"

#define FLAME_NAME_BYTES ((size_t)1 << 20)
#define FAILURES_MAX 3
#define RETAINED_NODES 3000
#define RETAINED_NAME_BYTES ((size_t)256 << 10)
#define MAP_COLUMNS ((size_t)256)
#define MAP_ROWS_MAX ((size_t)128)

static void put_failures(const struct query *query)
{
    struct view *view = query->view;
    struct calls *calls = query->calls;
    struct shares shares = heap_failures(query->analysis, calls);

    view_begin(view, "failures", '[');
    for (size_t i = 0; i < MIN(shares.list.count, FAILURES_MAX); i++) {
        view_begin(view, NULL, '{');
        view_number(view, "largest_bytes", UNIT_BYTES, shares.list.items[i].values[0]);
        view_number(view, "failures", UNIT_COUNT, shares.list.items[i].values[1]);
        calls_unfold(calls, &shares.list.items[i].origin);
        view_begin(view, "calls", '[');
        for (size_t n = 0; n < MIN(calls->stack.count, SITE_FRAMES); n++)
            page_put_text(view, NULL, view_location_label(view, calls->stack.items[n]));
        view_end(view, ']');
        view_end(view, '}');
    }
    view_end(view, ']');
    shares_free(&shares);
}

/* Each has an entry for every class. */
static void put_histograms(const struct heap_summary *summary, struct view *view)
{
    static const char *const keys[] = {"size_blocks", "size_bytes", "lifetime_blocks"};

    for (size_t n = 0; n < COUNT_OF(keys); n++) {
        view_begin(view, keys[n], '[');
        for (size_t i = 0; i < CLASSES; i++)
            view_number(view, NULL, UNIT_COUNT,
                        n == 0   ? summary->sizes[i].blocks
                        : n == 1 ? summary->sizes[i].bytes
                                 : summary->lifetimes[i]);
        view_end(view, ']');
    }
}

static void put_colouring(struct query *query, const struct picture *picture, const char *key,
                          enum colouring colouring)
{
    size_t count = picture->raster.cells.count;
    char *letters = must_alloc(count + 1, 1);
    struct legend legend;
    uint8_t *cells = picture_colour(picture, query, colouring, &legend);

    for (size_t i = 0; i < count; i++)
        letters[i] = (char)('a' + cells[i]);
    view_begin(query->view, key, '{');
    view_string(query->view, "cells", letters);
    picture_put_legend(query->view, &legend);
    view_end(query->view, '}');
    free(letters);
    free(cells);
}

/* A stretch is a run of cells whose addresses follow each other. */
static void put_map(struct query *query)
{
    struct view *view = query->view;
    struct picture picture;

    view_begin(view, "map", '{');
    if (!query->analysis->whole.live_heap.is_summary &&
        !picture_build(&picture, query, MAP_COLUMNS * MAP_ROWS_MAX)) {
        const struct cell *cells = picture.raster.cells.items;

        view_string(view, "process", process_phrase(picture.layout.process_heap->process).text);
        view_number(view, "columns", UNIT_COUNT, MAP_COLUMNS);
        view_number(view, "cell_bytes", UNIT_BYTES, picture.raster.cell_bytes);
        view_begin(view, "stretches", '[');
        for (size_t i = 0; i < picture.raster.cells.count; i++)
            if (!i || cells[i].address != cells[i - 1].address + picture.raster.cell_bytes) {
                view_number(view, NULL, UNIT_COUNT, i);
                view_number(view, NULL, UNIT_ADDRESS, cells[i].address);
            }
        view_end(view, ']');
        view_begin(view, "colorings", '{');
        put_colouring(query, &picture, "state", COLOUR_STATE);
        put_colouring(query, &picture, "site", COLOUR_SITE);
        put_colouring(query, &picture, "age", COLOUR_AGE);
        view_end(view, '}');
        picture_free(&picture);
    }
    view_end(view, '}');
}

static int put_retained(struct query *query)
{
    struct flames flames = {0};
    struct graph_scan scan;

    if (!query_extra_scan(query, &scan))
        return 0;
    int result = query_check_extra_scan(query, &scan, snapshot_retained_tree(&scan, &flames.tree));
    if (!scan.processes)
        return result;
    view_begin(query->view, "retained", '{');
    view_scan(query->view, &scan);
    flames_keep(&flames, "at", 0, RETAINED_NODES);
    page_put_flames(query->view, &flames, query->calls, RETAINED_NAME_BYTES);
    flames_free(&flames);
    view_end(query->view, '}');
    return result;
}

static void put_series(struct view *view, const char *key, const uint64_t values[HISTORY_STEPS])
{
    view_begin(view, key, '[');
    for (size_t i = 0; i < HISTORY_STEPS; i++)
        view_number(view, NULL, UNIT_BYTES, values[i]);
    view_end(view, ']');
}

static void put_chart(const struct heap_history *history, const struct heap_analysis *analysis,
                      struct view *view)
{
    view_begin(view, "chart", '{');
    view_number(view, "start_ns", UNIT_TIME, analysis_elapsed(analysis, analysis->whole.first));
    view_number(view, "end_ns", UNIT_TIME, analysis_elapsed(analysis, analysis->whole.last));
    put_series(view, "heap", history->heap);
    put_series(view, "resident", history->resident);
    put_series(view, "mapped", history->mapped);
    view_begin(view, "step_ends", '[');
    VEC_FOR_EACH (end, &history->step_ends)
        view_number(view, NULL, UNIT_TIME, end);
    view_end(view, ']');
    view_end(view, '}');
    view_number(view, "mark_count", UNIT_COUNT, history->marks.count);
    view_begin(view, "marks", '[');
    VEC_FOR_EACH (mark, &history->marks.chosen) {
        view_begin(view, NULL, '{');
        view_number(view, "time_ns", UNIT_TIME, analysis_elapsed(analysis, mark.time));
        page_put_text(view, "name", mark.name);
        view_string(view, "process", process_phrase(mark.process).text);
        view_end(view, '}');
    }
    view_end(view, ']');
}

static int put_history(struct query *query)
{
    struct heap_history *history = must_alloc(1, sizeof *history);
    int result = heap_history_find(history, query->analysis, &query->at, query->calls);

    if (!result && live_heap_is_whole(&query->analysis->whole.live_heap)) {
        command_describe(query->analysis, query->view);
        put_chart(history, query->analysis, query->view);
        page_put_flames(query->view, &history->flames, query->calls, FLAME_NAME_BYTES);
    }
    heap_history_free(history);
    free(history);
    return result;
}

static int put_findings(struct query *query, const struct shortage *shortage)
{
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    struct heap_summary summary;

    must(heap_summarize(analysis, true, &summary));
    struct finding finding = heap_finding(analysis, query->calls, &summary);
    command_alerts(query, &summary, shortage);
    view_string(view, "finding", command_finding(query, &summary, &finding).text);
    view_string(view, "when", analysis_when(analysis).text);
    view_number(view, "short_life_ns", UNIT_TIME, summary.short_life);
    put_failures(query);
    command_figures(query, &summary);
    page_put_sites(query, &summary);
    put_histograms(&summary, view);
    free(summary.ranks);
    put_map(query);
    return put_retained(query);
}

int page_put_memory(struct query *query)
{
    struct heap_analysis *analysis = query->analysis;
    struct shortage shortage = {0};

    analysis->scope.wants_free_space = true;
    analysis->scope.detailed_ranks = RANKS_MAX;
    int result = put_history(query);
    /* Only worker 0 learns that there are no allocations, so the others go on. */
    if (!result || (result == -ENOENT && analysis->scope.input->workers)) {
        int failure = shortage_find(&shortage, analysis, query->calls);

        result = failure ? failure : result;
    }
    if (!result && live_heap_is_whole(&analysis->whole.live_heap))
        result = put_findings(query, &shortage);
    shortage_free(&shortage);
    return result;
}
