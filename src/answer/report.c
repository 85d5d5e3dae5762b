/* litl_heap report: one page that holds its own data and script. Each part has a bound, so that the
 * whole stays under 10 MB. */
#include "config.h"

#include "answer/flames.h"
#include "answer/holders.h"
#include "answer/picture.h"
#include "answer/timeline.h"

#define SITES_PER_COLUMN 100
#define SITE_FRAMES 12
#define SITES_BUDGET ((size_t)1 << 20)
#define FAILURES_MAX 3
#define RANKS_MAX 1024
#define RETAINED_NODES 3000
#define RETAINED_NAME_BYTES ((size_t)256 << 10)
#define MAP_COLUMNS ((size_t)256)
#define MAP_ROWS_MAX ((size_t)128)

/* The files of src/page, joined by the build. The data goes where this word stands. */
#define DATA_PLACE "LITL_DATA"
static const char page[] = {
#include "page.inc"
    0};

static const char *const site_keys[SHARE_VALUES] = {"short_lived", "allocations", "bytes_allocated",
                                                    "live_blocks", "live_bytes",  "peak_bytes"};

static void put_site(struct sheet *sheet, const struct share *share, size_t *cost)
{
    struct calls *calls = sheet->calls;

    sheet_begin(sheet, NULL, '{');
    *cost += page_put_text(sheet, "site", sheet_location_text(sheet, share->site));
    for (size_t i = 0; i < SHARE_VALUES; i++)
        sheet_number(sheet, site_keys[i], UNIT_COUNT, share->values[i]);
    calls_unfold(calls, &share->origin);
    sheet_begin(sheet, "callers", '[');
    for (size_t i = 1; i < MIN(calls->stack.count, SITE_FRAMES) && *cost < SITES_BUDGET; i++)
        *cost += page_put_text(sheet, NULL, sheet_location_text(sheet, calls->stack.items[i]));
    sheet_end(sheet, ']');
    sheet_end(sheet, '}');
}

/* The largest in each column, so that any sorting of the table starts right. */
static void put_sites(const struct study *study, struct sheet *sheet)
{
    const struct ledger *ledger = &study->whole.ledger, *then = &study->state->ledger;
    struct shares shares = {.calls = sheet->calls, .order = 2};
    struct table written = {0};
    size_t cost = 0;

    FOR_EACH_ACCOUNT (at, ledger) {
        size_t number = (size_t)(at - ledger->accounts.items);
        struct amount live = number < then->accounts.count
                                 ? replay_live(study->state, &then->accounts.items[number])
                                 : (struct amount){0};

        shares_add(&shares, &at->origin,
                   (uint64_t[SHARE_VALUES]){at->short_lived.blocks, at->allocated.blocks,
                                            at->allocated.bytes, live.blocks, live.bytes,
                                            ledger_at_peak(ledger, at).bytes});
    }
    sheet_number(sheet, "site_count", UNIT_COUNT, shares.list.count);
    sheet_begin(sheet, "sites", '[');
    for (shares.order = SHARE_VALUES; shares.order-- > 0;) {
        shares_sort(&shares);
        for (size_t i = 0; i < MIN(shares.list.count, SITES_PER_COLUMN); i++)
            if (!table_get(&written, shares.list.items[i].site->id)) {
                must(table_put(&written, shares.list.items[i].site->id, sheet));
                put_site(sheet, &shares.list.items[i], &cost);
            }
    }
    sheet_end(sheet, ']');
    table_free(&written, NULL);
    shares_free(&shares);
}

static void put_failures(const struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct calls *calls = sheet->calls;
    struct shares shares = answer_sum_failures(question);

    sheet_begin(sheet, "failures", '[');
    for (size_t i = 0; i < MIN(shares.list.count, FAILURES_MAX); i++) {
        sheet_begin(sheet, NULL, '{');
        sheet_number(sheet, "largest_bytes", UNIT_BYTES, shares.list.items[i].values[0]);
        sheet_number(sheet, "failures", UNIT_COUNT, shares.list.items[i].values[1]);
        calls_unfold(calls, &shares.list.items[i].origin);
        sheet_begin(sheet, "calls", '[');
        for (size_t n = 0; n < MIN(calls->stack.count, SITE_FRAMES); n++)
            page_put_text(sheet, NULL, sheet_location_text(sheet, calls->stack.items[n]));
        sheet_end(sheet, ']');
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
    shares_free(&shares);
}

/* Each has an entry for every class. */
static void put_histograms(const struct ledger *ledger, struct sheet *sheet)
{
    static const char *const keys[] = {"size_blocks", "size_bytes", "lifetime_blocks"};

    for (size_t n = 0; n < COUNT_OF(keys); n++) {
        sheet_begin(sheet, keys[n], '[');
        for (size_t i = 0; i < CLASSES; i++)
            sheet_number(sheet, NULL, UNIT_COUNT,
                         n == 0   ? ledger->sizes[i].blocks
                         : n == 1 ? ledger->sizes[i].bytes
                                  : ledger->lifetimes[i]);
        sheet_end(sheet, ']');
    }
}

static void put_colouring(struct question *question, const struct picture *picture, const char *key,
                          enum colouring colouring)
{
    size_t count = picture->raster.cells.count;
    char *letters = must_alloc(count + 1, 1);
    struct legend legend;
    uint8_t *cells = picture_colour(picture, question, colouring, &legend);

    for (size_t i = 0; i < count; i++)
        letters[i] = (char)('a' + cells[i]);
    sheet_begin(question->sheet, key, '{');
    sheet_string(question->sheet, "cells", letters);
    picture_put_legend(question->sheet, &legend);
    sheet_end(question->sheet, '}');
    free(letters);
    free(cells);
}

/* A stretch is a run of cells whose addresses follow each other. */
static void put_map(struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct picture picture;

    sheet_begin(sheet, "map", '{');
    if (!picture_build(&picture, question, MAP_COLUMNS * MAP_ROWS_MAX)) {
        const struct cell *cells = picture.raster.cells.items;

        sheet_string(sheet, "process", process_phrase(picture.layout.space->process).text);
        sheet_number(sheet, "columns", UNIT_COUNT, MAP_COLUMNS);
        sheet_number(sheet, "cell_bytes", UNIT_BYTES, picture.raster.cell_bytes);
        sheet_begin(sheet, "stretches", '[');
        for (size_t i = 0; i < picture.raster.cells.count; i++)
            if (!i || cells[i].address != cells[i - 1].address + picture.raster.cell_bytes) {
                sheet_number(sheet, NULL, UNIT_COUNT, i);
                sheet_number(sheet, NULL, UNIT_ADDRESS, cells[i].address);
            }
        sheet_end(sheet, ']');
        sheet_begin(sheet, "colorings", '{');
        put_colouring(question, &picture, "state", COLOUR_STATE);
        put_colouring(question, &picture, "site", COLOUR_SITE);
        put_colouring(question, &picture, "age", COLOUR_AGE);
        sheet_end(sheet, '}');
        picture_free(&picture);
    }
    sheet_end(sheet, '}');
}

static int put_retained(struct question *question)
{
    struct flames flames = {0};
    struct tour tour;

    if (!tour_after_replay(&tour, question))
        return 0;
    int result = holders_retained_tree(&tour, &flames.tree);
    if (!tour.processes)
        return result;
    sheet_begin(question->sheet, "retained", '{');
    tour_describe(&tour);
    flames_keep(&flames, "at", 0, RETAINED_NODES);
    flames_close(&flames, question->sheet, RETAINED_NAME_BYTES);
    sheet_end(question->sheet, '}');
    return result;
}

static int put_data(struct question *question)
{
    const struct study *study = question->study;
    struct sheet *sheet = question->sheet;
    int result = timeline_write(question);

    if (result)
        return result;
    struct holdings holdings = study_holdings(study, true);
    page_put_text(sheet, "command", study->whole.ledger.members.items->process->info.command);
    answer_alerts(question);
    sheet_string(sheet, "finding", answer_finding(question, &holdings).text);
    sheet_string(sheet, "when", study_when(study).text);
    sheet_number(sheet, "short_life_ns", UNIT_TIME, study->whole.ledger.short_life);
    put_failures(question);
    answer_figures(question, &holdings);
    put_sites(study, sheet);
    put_histograms(&study->whole.ledger, sheet);
    answer_members(question, RANKS_MAX);
    put_map(question);
    return put_retained(question);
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

int answer_report(struct question *question)
{
    struct sheet *answer = question->sheet;
    struct out data;
    struct sheet sheet = {.out = &data, .calls = answer->calls, .is_json = true};

    must(out_init(&data, -1));
    sheet_open(question->sheet = &sheet);
    int result = put_data(question);
    sheet_close(&sheet);
    question->sheet = answer;
    must(!data.error);
    if (!result) {
        answer_describe(question->study, answer);
        put_page(question->file, &data);
    }
    out_free(&data);
    return result;
}
