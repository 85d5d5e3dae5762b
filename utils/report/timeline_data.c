/* The page's data for the timeline. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/litl_profile/waits_view.h"
#include "utils/report/time_data.h"

/* The most of each that a browser draws without delay, and the most bytes that one takes. */
#define CALLS_MAX 150000
#define CALL_BYTES 26
#define BINS_MAX 160000
#define BIN_BYTES 14
#define MESSAGES_MAX 30000
#define MESSAGE_BYTES 56
#define FULL_BYTES (CALLS_MAX * CALL_BYTES + BINS_MAX * BIN_BYTES + MESSAGES_MAX * MESSAGE_BYTES)

#define NAME_BYTES ((size_t)384 << 10)

struct timeline page_size_timeline(size_t room)
{
    size_t percent = MAX(MIN(room / (FULL_BYTES / 100), 100), 1);

    return (struct timeline){.calls.limit = CALLS_MAX / 100 * percent,
                             .messages.limit = MESSAGES_MAX / 100 * percent,
                             .bin_limit = BINS_MAX / 100 * percent};
}

static void put_rows(struct view *view, const struct timeline *timeline, int64_t origin)
{
    const struct process *previous = NULL;

    view_begin(view, "rows", '[');
    VEC_FOR_EACH (row, &timeline->rows) {
        const struct process *process = row.thread->process;

        view_begin(view, NULL, '{');
        view_string(view, "name", thread_words(row.thread).text);
        struct words label = profile_rank_words(process);
        if (process == previous || process->info.rank < 0)
            snprintf(label.text, sizeof label.text, " %" PRIu64, row.thread->info.tid);
        view_string(view, "label", label.text);
        view_number(view, "begin_ns", UNIT_TIME, page_elapsed(origin, row.begin));
        view_number(view, "end_ns", UNIT_TIME, page_elapsed(origin, row.end));
        view_number(view, "calls", UNIT_COUNT, row.call_count);
        view_number(view, "kept_calls", UNIT_COUNT, row.kept_count);
        view_end(view, '}');
        previous = process;
    }
    view_end(view, ']');
}

/* For each: the time since the row's previous begin, its length, and what it is. */
static void put_calls(struct view *view, const struct timeline *timeline, struct page_names *names)
{
    page_pack_begin(view, "calls");
    for (size_t i = 0; i < timeline->calls.list.count; i++) {
        const struct timeline_call *call = &timeline->calls.list.items[i];

        page_pack(view,
                  page_elapsed(i && call[-1].row == call->row ? call[-1].begin : timeline->start,
                               call->begin));
        page_pack(view, page_elapsed(call->begin, call->end));
        page_pack(view, page_name(names, call->name, call->name) << 4 | call->activity << 1 |
                            call->is_unended);
    }
    page_pack_end(view);
}

/* For each: its chief name plus 1, or 0, and each activity's percentage. A row that has all its
 * calls needs none. */
static void put_bins(struct view *view, const struct timeline *timeline, struct page_names *names)
{
    page_pack_begin(view, "bins");
    VEC_FOR_EACH (row, &timeline->rows)
        for (size_t i = 0; row.kept_count < row.call_count && i < timeline->bin_count; i++) {
            const struct timeline_bin *bin = &row.bins[i];

            page_pack(view, bin->chief ? page_name(names, bin->chief, bin->chief) + 1 : 0);
            for (size_t n = 0; n < COUNT_OF(bin->time); n++)
                page_pack(view, (share_of(bin->time[n], timeline->bin_length) + 5000) / 10000);
        }
    page_pack_end(view);
}

static void put_messages(struct view *view, const struct timeline *timeline, int64_t origin)
{
    view_number(view, "message_count", UNIT_COUNT, timeline->messages.offered);
    view_number(view, "kept_messages", UNIT_COUNT, timeline->messages.list.count);
    page_pack_begin(view, "messages");
    VEC_FOR_EACH (message, &timeline->messages.list) {
        uint64_t numbers[] = {message.from_row,
                              message.to_row,
                              (uint32_t)message.from_rank,
                              (uint32_t)message.to_rank,
                              page_elapsed(origin, message.sent),
                              page_elapsed(origin, message.received),
                              (uint64_t)MAX(message.bytes, 0),
                              (uint32_t)message.tag};

        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            page_pack(view, numbers[i]);
    }
    page_pack_end(view);
}

void page_put_timeline(struct view *view, const struct timeline *timeline)
{
    int64_t origin = trace_set_origin(timeline->profile->input);
    struct page_names names = {.budget = NAME_BYTES};

    view_begin(view, "timeline", '{');
    view_number(view, "start_ns", UNIT_TIME, page_elapsed(origin, timeline->start));
    view_number(view, "end_ns", UNIT_TIME, page_elapsed(origin, timeline->end));
    view_number(view, "thread_count", UNIT_COUNT, timeline->thread_count);
    view_number(view, "call_count", UNIT_COUNT, timeline->calls.offered);
    view_number(view, "longest_left_out_ns", UNIT_TIME,
                (uint64_t)MAX(timeline->calls.left_out.length, 0));
    view_number(view, "bin_count", UNIT_COUNT, timeline->bin_count);
    view_number(view, "bin_ns", UNIT_TIME, timeline->bin_length);
    put_rows(view, timeline, origin);
    put_bins(view, timeline, &names);
    put_calls(view, timeline, &names);
    put_messages(view, timeline, origin);
    page_put_names(view, "names", &names);
    view_end(view, '}');
}
