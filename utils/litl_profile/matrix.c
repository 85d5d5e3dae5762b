/* litl_profile matrix: who sends how much to whom. */
#include "config.h"

#include "analysis/waits/matrix.h"

#include "utils/litl_profile/waits_view.h"

/* With more ranks than this, a grid does not fit a terminal. */
#define GRID_RANKS 8

static const struct heading pair_headings[] = {{"from", "from", UNIT_COUNT},
                                               {"to", "to", UNIT_COUNT},
                                               {"messages", "messages", UNIT_COUNT},
                                               {"bytes", "bytes", UNIT_BYTES}};

static bool is_outside(const struct rank_pair *pair)
{
    return pair->from < 0 || pair->to < 0;
}

static void start_pair(struct view *view, const struct rank_pair *pair)
{
    view_row(view, (uint64_t[]){(uint64_t)pair->from, (uint64_t)pair->to, pair->traffic.messages,
                                pair->traffic.bytes});
}

static void put_grid(struct view *view, const struct matrix *matrix)
{
    struct traffic cells[GRID_RANKS][GRID_RANKS] = {0};
    int size = 0;

    VEC_FOR_EACH (pair, &matrix->pairs) {
        if (pair.from >= GRID_RANKS || pair.to >= GRID_RANKS)
            return;
        size = MAX(size, MAX(pair.from, pair.to) + 1);
        if (!is_outside(&pair))
            cells[pair.from][pair.to] = pair.traffic;
    }
    view_break(view);
    out_text(&view->scratch, "from \\ to");
    for (int to = 0; to < size; to++)
        out_format(&view->scratch, " %10d", to);
    view_say(view, "%s", view_scratch_text(view));
    for (int from = 0; from < size; from++) {
        for (const struct traffic *cell = cells[from]; cell < cells[from] + size; cell++)
            out_format(&view->scratch, " %10s", cell->messages ? BYTES(cell->bytes) : ".");
        view_say(view, "%9d%s", from, view_scratch_text(view));
    }
}

static void put_pairs(const struct profile_query *query, const struct matrix *matrix)
{
    struct view *view = query->view;
    size_t count = 0, outside = 0;

    view_break(view);
    view_table(view, "pairs", pair_headings, COUNT_OF(pair_headings), "");
    VEC_FOR_EACH (pair, &matrix->pairs) {
        if (is_outside(&pair)) {
            outside += pair.traffic.messages;
        } else if (count++ < query->limit) {
            start_pair(view, &pair);
            view_end_row(view);
        }
    }
    view_end_table(view, count - MIN(count, query->limit));
    if (outside)
        notes_add(&view->notes, "%s message%s to or from outside MPI_COMM_WORLD: in no pair.",
                  COUNT(outside), PLURAL(outside));
}

static void put_sizes(struct view *view, const struct matrix *matrix)
{
    static const struct heading headings[] = {{"least_bytes", "size from", UNIT_BYTES},
                                              {"below_bytes", "below", UNIT_BYTES},
                                              {"messages", "messages", UNIT_COUNT},
                                              {"bytes", "bytes", UNIT_BYTES}};

    view_break(view);
    view_table(view, "sizes", headings, COUNT_OF(headings), "");
    for (unsigned bits = 0; bits < MATRIX_SIZE_CLASSES; bits++)
        if (matrix->sizes[bits].messages)
            view_whole_row(view,
                           (uint64_t[]){(uint64_t)1 << bits >> 1, (uint64_t)1 << bits,
                                        matrix->sizes[bits].messages, matrix->sizes[bits].bytes});
    view_end_table(view, 0);
}

static void put_unreceived(const struct profile_query *query, const struct matrix *matrix)
{
    size_t count = MIN(matrix->unreceived.count, query->limit);
    struct view *view = query->view;

    view_break(view);
    view_table(view, "unreceived", pair_headings, COUNT_OF(pair_headings), "never received");
    for (size_t i = 0; i < count; i++) {
        const struct unreceived *row = &matrix->unreceived.items[i];
        const struct location *site = call_site(query->calls, row->thread, row->stack);

        start_pair(view, &row->pair);
        call_write(&view->scratch, row->call, site, "");
        out_format(&view->scratch, ", %stag %lld",
                   row->pair.traffic.messages > 1 ? "the first with " : "", (long long)row->tag);
        view_name(view, "text", view_scratch_text(view));
        view_string(view, "call", row->call);
        view_number(view, "tag", UNIT_COUNT_CHANGE, (uint64_t)row->tag);
        view_call_site(view, site);
        view_end_row(view);
    }
    view_end_table(view, matrix->unreceived.count - count);
}

int profile_matrix(struct profile_query *query)
{
    struct view *view = query->view;
    struct matrix matrix = {0};

    must(!matrix_find(&matrix, query->run.input, query->run.filter));
    view_take_notes(view, &matrix.notes, matrix.gaps);
    uint64_t messages = matrix.total.messages, lost = matrix.never_received.messages;
    if (!matrix.rank_count)
        notes_add(&view->notes, "the trace has no MPI calls. Record them with: litl_record --trace "
                                "mpi -- COMMAND");
    else
        view_say(view, "%s in %s point-to-point message%s%s%s%s.", BYTES(matrix.total.bytes),
                 COUNT(messages), PLURAL(messages), lost ? "; " : "", lost ? COUNT(lost) : "",
                 lost ? " never received" : "");
    view_number(view, "messages", UNIT_COUNT, messages);
    view_number(view, "bytes", UNIT_BYTES, matrix.total.bytes);
    view_number(view, "never_received", UNIT_COUNT, lost);
    if (messages)
        put_grid(view, &matrix);
    if (messages || view->is_json) {
        put_pairs(query, &matrix);
        put_sizes(view, &matrix);
    }
    if (lost || view->is_json)
        put_unreceived(query, &matrix);
    matrix_free(&matrix);
    return 0;
}
