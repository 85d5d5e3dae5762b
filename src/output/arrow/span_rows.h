/* Pairs one thread's begins and ends, and writes a row for each span as it ends. */
#ifndef OUTPUT_ARROW_SPAN_ROWS_H
#define OUTPUT_ARROW_SPAN_ROWS_H

#include "analysis/regions/counted_time.h"
#include "analysis/spans/spans.h"
#include "output/arrow/event_types.h"

enum {
    SPAN_NAME = THREAD_COLUMNS,
    SPAN_MODULE,
    SPAN_START,
    SPAN_END,
    SPAN_DURATION,
    SPAN_EXCLUSIVE,
    SPAN_CALLS,
    SPAN_DEPTH,
    SPAN_KEY,
    SPAN_PARENT,
    SPAN_STACK
};

struct begun_span {
    const struct event_type *type;
    int64_t start, parent; /* the second is a key, or -1 */
    uint64_t counted_start, exclusive;
    uint32_t stack, depth, value_count;
    text_bytes_t texts;
    litl_value_t values[LITL_MAX_FIELDS];
};

enum spans_pass { FINDS_PAUSES, FINDS_UNENDED, WRITES_ROWS };

/* These two are for span_nested.c. The second is what the events of a tag were last found to be. */
struct nested_span {
    const void *name;
    const struct event_type *type;
    int64_t start, key;
    uint64_t exclusive;
    uint32_t stack, value_count;
    litl_value_t values[LITL_MAX_FIELDS];
};

struct nested_step {
    const litl_field_t *fields;
    const struct event_type *type;
    const void *name;
};

#define NESTED_MOST 256
#define NESTED_STEPS 1024

struct spans_reading {
    struct table_reading reading;
    enum spans_pass pass;
    const struct process *prepared; /* whose edges and window these are */
    time_edges_t edges;
    struct time_window window;
    bool has_gaps;

    /* Of the thread. */
    struct counted_clock clock;
    struct spans spans;
    VEC(struct begun_span) slots;
    struct table unended; /* by number */
    uint64_t now;         /* up to which time has been charged */
    int64_t first_key;
    uint32_t depth, awaited; /* the open spans, and those that began before the window's end */

    /* The first stands for all of `spans`, and has the time that is due to their innermost. */
    struct nested_span nested[NESTED_MOST + 1];
    size_t nested_depth;
    struct nested_step steps[NESTED_STEPS];

    struct event_types types;
    bool has_told_of_ends;
};

/* Equal for the spans of one name and module. Never null, even if the name lacked memory. */
ALWAYS_INLINE const void *span_pairing_name(const struct event_type *type)
{
    return (const void *)((uintptr_t)(type->name - NO_NAME + 1) * TRACER_ID_COUNT + type->tracer);
}

/* Takes as many as it can of the next `count` events of the window, and gives how many. */
size_t span_nested_take(struct spans_reading *self, struct stream_reader *reader, size_t count);

/* Each takes a step, and gives whether it has more to do. The first takes the cursor's events, and
 * the second the spans that are open after those. */
bool span_rows_pair(struct spans_reading *self);
bool span_rows_close(struct spans_reading *self);

#endif
