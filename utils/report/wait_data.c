/* The page's data on waits, and on the messages between ranks. */
#include "config.h"

#include "analysis/waits/matrix.h"
#include "utils/litl_profile/waits_view.h"
#include "utils/report/time_data.h"

#define WAITS_MAX 200
#define PAIRS_MAX 200
#define MATRIX_SIDE_MAX 128

static void put_wait(struct view *view, const struct wait_record *wait,
                     const struct timeline *timeline, struct calls *calls, int64_t origin)
{
    const struct location *site = call_site(calls, wait->thread, wait->stack);

    view_begin(view, NULL, '{');
    view_string(view, "kind", wait_names[wait->kind].words);
    view_string(view, "who", thread_words(wait->thread).text);
    view_string(view, "cause", wait->cause ? thread_words(wait->cause).text : "unknown");
    out_text(&view->scratch, wait->call);
    if (site) {
        out_text(&view->scratch, " in ");
        location_write(&view->scratch, site, true);
    }
    page_put_text(view, "call", view_scratch_text(view));
    view_number(view, "ns", UNIT_TIME, wait->ns);
    view_number(view, "count", UNIT_COUNT, wait->count);
    view_number(view, "longest_ns", UNIT_TIME, wait->longest_ns);
    view_number(view, "longest_start_ns", UNIT_TIME, page_elapsed(origin, wait->longest_start));
    view_number(view, "row", UNIT_COUNT, timeline_row_of(timeline, wait->thread));
    view_end(view, '}');
}

void page_put_waits(struct view *view, const struct waits *waits, const struct timeline *timeline,
                    struct calls *calls)
{
    int64_t origin = trace_set_origin(timeline->profile->input);

    view_begin(view, "waits", '{');
    view_number(view, "ns", UNIT_TIME, waits->ns);
    view_number(view, "thread_ns", UNIT_TIME, waits->thread_ns);
    view_begin(view, "kinds", '[');
    for (size_t kind = 0; kind < WAIT_KINDS; kind++)
        if (waits->kind_ns[kind]) {
            view_begin(view, NULL, '{');
            view_string(view, "kind", wait_names[kind].words);
            view_number(view, "ns", UNIT_TIME, waits->kind_ns[kind]);
            view_end(view, '}');
        }
    view_end(view, ']');
    view_number(view, "count", UNIT_COUNT, waits->list.count);
    view_begin(view, "list", '[');
    for (size_t i = 0; i < MIN(waits->list.count, WAITS_MAX); i++)
        put_wait(view, &waits->list.items[i], timeline, calls, origin);
    view_end(view, ']');
    view_end(view, '}');
}

static void put_cells(struct view *view, const struct matrix *matrix)
{
    size_t end = matrix->rank_count;

    VEC_FOR_EACH (pair, &matrix->pairs)
        end = MAX(end, (size_t)MAX(MAX(pair.from, pair.to), 0) + 1);
    size_t group = (end - 1) / MATRIX_SIDE_MAX + 1, side = (end - 1) / group + 1;
    struct traffic *cells = must_alloc(side * side, sizeof *cells);

    VEC_FOR_EACH (pair, &matrix->pairs)
        if (pair.from >= 0 && pair.to >= 0) {
            struct traffic *cell =
                &cells[(size_t)pair.from / group * side + (size_t)pair.to / group];

            cell->messages += pair.traffic.messages;
            cell->bytes += pair.traffic.bytes;
        }
    view_number(view, "rank_end", UNIT_COUNT, end);
    view_number(view, "ranks_per_cell", UNIT_COUNT, group);
    view_number(view, "side", UNIT_COUNT, side);
    page_pack_begin(view, "cells");
    for (size_t i = 0; i < side * side; i++) {
        page_pack(view, cells[i].messages);
        page_pack(view, cells[i].bytes);
    }
    page_pack_end(view);
    free(cells);
}

static void put_pairs(struct view *view, const struct matrix *matrix)
{
    view_number(view, "pair_count", UNIT_COUNT, matrix->pairs.count);
    view_begin(view, "pairs", '[');
    for (size_t i = 0; i < MIN(matrix->pairs.count, PAIRS_MAX); i++) {
        const struct rank_pair *pair = &matrix->pairs.items[i];

        view_begin(view, NULL, '{');
        json_int(&view->json, "from", pair->from);
        json_int(&view->json, "to", pair->to);
        view_number(view, "messages", UNIT_COUNT, pair->traffic.messages);
        view_number(view, "bytes", UNIT_BYTES, pair->traffic.bytes);
        view_end(view, '}');
    }
    view_end(view, ']');
}

void page_put_matrix(struct view *view, struct trace_set *input, const struct filter *filter)
{
    struct matrix matrix = {0};

    must(!matrix_find(&matrix, input, filter));
    if (matrix.pairs.count) {
        view_begin(view, "matrix", '{');
        view_number(view, "messages", UNIT_COUNT, matrix.total.messages);
        view_number(view, "bytes", UNIT_BYTES, matrix.total.bytes);
        view_number(view, "never_received", UNIT_COUNT, matrix.never_received.messages);
        put_pairs(view, &matrix);
        put_cells(view, &matrix);
        view_end(view, '}');
        view_take_notes(view, &matrix.notes, matrix.gaps);
    }
    matrix_free(&matrix);
}
