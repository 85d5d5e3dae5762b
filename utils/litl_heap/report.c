/* litl_heap report: one page that holds its own data and script. Each part has a bound, so that the
 * whole stays under 10 MB. */
#include "config.h"

#include "analysis/heap/history.h"
#include "utils/litl_heap/flames.h"
#include "utils/litl_heap/picture.h"
#include "utils/litl_heap/snapshot_commands.h"

#define SITES_PER_COLUMN 100
#define SITE_FRAMES 12
#define SITES_BUDGET ((size_t)1 << 20)
#define FLAME_NAME_BYTES ((size_t)2 << 20)
#define FAILURES_MAX 3
#define RANKS_MAX 1024
#define RETAINED_NODES 3000
#define RETAINED_NAME_BYTES ((size_t)256 << 10)
#define MAP_COLUMNS ((size_t)256)
#define MAP_ROWS_MAX ((size_t)128)

/* The files of src/output/html, joined by the build. The data goes where this word stands. */
#define DATA_PLACE "LITL_DATA"
static const char page[] = {
#include "page.inc"
    0};

static const char *const site_keys[SHARE_VALUES] = {"short_lived", "allocations", "bytes_allocated",
                                                    "live_blocks", "live_bytes",  "peak_bytes"};

static void put_site(struct view *view, struct calls *calls, const struct share *share,
                     size_t *cost)
{
    view_begin(view, NULL, '{');
    *cost += page_put_text(view, "site", view_location_text(view, share->site));
    for (size_t i = 0; i < SHARE_VALUES; i++)
        view_number(view, site_keys[i], UNIT_COUNT, share->values[i]);
    calls_unfold(calls, &share->origin);
    view_begin(view, "callers", '[');
    for (size_t i = 1; i < MIN(calls->stack.count, SITE_FRAMES) && *cost < SITES_BUDGET; i++)
        *cost += page_put_text(view, NULL, view_location_text(view, calls->stack.items[i]));
    view_end(view, ']');
    view_end(view, '}');
}

static void put_sites(const struct heap_analysis *analysis, struct view *view, struct calls *calls)
{
    struct shares shares = {.calls = calls, .order = 2};
    size_t cost = 0;

    heap_sites(analysis, &shares,
               FIGURES(OF_RUN | SHORT_LIVED_BLOCKS, OF_RUN | ALLOCATED_BLOCKS,
                       OF_RUN | ALLOCATED_BYTES, LIVE_BLOCKS, LIVE_BYTES, OF_RUN | PEAK_BYTES));
    view_number(view, "site_count", UNIT_COUNT, shares.list.count);
    shares_keep_leaders(&shares, SITES_PER_COLUMN);
    view_begin(view, "sites", '[');
    VEC_FOR_EACH (share, &shares.list)
        put_site(view, calls, &share, &cost);
    view_end(view, ']');
    shares_free(&shares);
}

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
            page_put_text(view, NULL, view_location_text(view, calls->stack.items[n]));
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
    if (!picture_build(&picture, query, MAP_COLUMNS * MAP_ROWS_MAX)) {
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
    flames_write(&flames, query->view, query->calls, RETAINED_NAME_BYTES);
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
    view_end(view, '}');
    view_number(view, "mark_count", UNIT_COUNT, history->mark_count);
    view_begin(view, "marks", '[');
    for (size_t i = 0; i < history->marks.count; i++) {
        view_begin(view, NULL, '{');
        view_number(view, "time_ns", UNIT_TIME,
                    analysis_elapsed(analysis, history->marks.items[i].time));
        page_put_text(view, "name", history->marks.items[i].name);
        view_end(view, '}');
    }
    view_end(view, ']');
}

static int put_history(struct query *query)
{
    struct heap_history *history = must_alloc(1, sizeof *history);
    int result = heap_history_find(history, query->analysis, &query->at, query->calls);

    if (!result) {
        command_describe(query->analysis, query->view);
        put_chart(history, query->analysis, query->view);
        flames_write(&history->flames, query->view, query->calls, FLAME_NAME_BYTES);
    }
    heap_history_free(history);
    free(history);
    return result;
}

static int put_data(struct query *query)
{
    const struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    struct heap_summary summary;
    int result = put_history(query);

    if (result)
        return result;
    must(heap_summarize(analysis, true, &summary));
    struct finding finding = heap_finding(analysis, query->calls, &summary);
    page_put_text(view, "command", summary.command);
    command_alerts(query, &summary);
    view_string(view, "finding", command_finding(query, &summary, &finding).text);
    view_string(view, "when", analysis_when(analysis).text);
    view_number(view, "short_life_ns", UNIT_TIME, summary.short_life);
    put_failures(query);
    command_figures(query, &summary);
    put_sites(analysis, view, query->calls);
    put_histograms(&summary, view);
    command_rank_table(view, &summary, RANKS_MAX);
    free(summary.ranks);
    put_map(query);
    return put_retained(query);
}

/* Inside a script element, only "<" can end the data or change how it is read. */
static void put_page(struct out *file, const struct out *data)
{
    const char *place = strstr(page, DATA_PLACE);

    out_bytes(file, page, (size_t)(place - page));
    for (const char *at = data->start; at < data->at; at++)
        if (*at == '<')
            out_text(file, "\\u003c");
        else
            out_char(file, *at);
    out_text(file, place + strlen(DATA_PLACE));
}

int command_report(struct query *query)
{
    struct view *outer = query->view;
    struct out data;
    struct view view = {.out = &data, .is_json = true};

    must(out_init(&data, -1));
    must(view_open(query->view = &view));
    int result = put_data(query);
    view_close(&view);
    query->view = outer;
    must(!data.error);
    if (!result) {
        command_describe(query->analysis, outer);
        put_page(query->file, &data);
    }
    out_free(&data);
    return result;
}
