/* One reading of a table: what a kind of table gets, and what it has to provide. */
#ifndef OUTPUT_ARROW_READING_H
#define OUTPUT_ARROW_READING_H

#include "output/arrow/rows.h"
#include "output/arrow/trace.h"

/* A step reads about this many events, and then the stream looks for trouble and interruptions. */
#define STEP_EVENTS 4096

struct table_reading {
    struct rows rows;
    struct cursor cursor;
    struct arrow_trace *trace;
    struct filter filter; /* with its own copy of the table of names */
    struct column_list columns;
    VEC(struct process *) processes; /* the chosen ones */
    const char *heap;
    int64_t origin, from, last; /* on the recording clock */
    struct report report;

    /* Where it is. These are null before the first and after the last. */
    struct process *process;
    const struct thread *thread;
    size_t next_process, next_thread;
    int64_t stack_base; /* plus a stack's id, its key */

    const struct thread *held; /* by reading_hold_thread */
};

struct table_kind {
    const char *name;
    const struct column_spec *columns;
    size_t column_count;
    bool has_fields, takes_summaries;
    enum field_use field_use;

    /* The functions get a struct of this size, which starts with the reading and is otherwise
     * zeroed. The first two tell of a lack of memory through reading_check. `step` does a
     * millisecond or so of work, and gives false after the last row. The others may be null, and
     * `close` may come without `start`. */
    size_t size;
    void (*start)(struct table_reading *reading);
    bool (*step)(struct table_reading *reading);
    void (*close)(struct table_reading *reading);
};

extern const struct table_kind events_table, spans_table, messages_table, blocks_table,
    stacks_table, frames_table, counters_table, processes_table;

/* Returns 0, or reports that the trace has no such heap. */
int blocks_check_heap(const struct arrow_trace *trace, const char *heap, struct report *report);

static inline bool reading_check(struct table_reading *reading, bool has_memory)
{
    reading->rows.has_failed |= !has_memory;
    return has_memory;
}

/* The columns that tables of a thread's doings start with. */
enum { PROCESS_COLUMN, RANK_COLUMN, PID_COLUMN, TID_COLUMN, THREAD_COLUMN, THREAD_COLUMNS };
/* clang-format off */
#define THREAD_COLUMN_SPECS \
    {"process", COLUMN_INT32, true}, {"rank", COLUMN_INT32, false}, {"pid", COLUMN_INT64, false}, \
    {"tid", COLUMN_INT64, false}, {"thread", COLUMN_NAME, false}
/* clang-format on */

/* The first fills the dictionary, and the second those columns for the rows that follow. */
void reading_list_threads(struct table_reading *reading);
void reading_hold_thread(struct table_reading *reading, const struct thread *thread);

/* Adds to a column's dictionary the names of the chosen processes' definitions, and of codes, whose
 * kinds lie in this range. */
void reading_list_names(struct table_reading *reading, size_t column, unsigned first_kind,
                        unsigned last_kind);

/* Each moves on, and gives false after the last. The second goes through all chosen processes. */
bool reading_next_process(struct table_reading *reading);
bool reading_next_thread(struct table_reading *reading);

/* Each puts the cursor at `from`: in the present thread, or in all of the present process. */
void reading_open_thread(struct table_reading *reading, int64_t from);
void reading_open_process(struct table_reading *reading, int64_t from);

/* The chosen times that lie in the part which the present process has kept. */
struct time_window {
    int64_t from, last;
};
struct time_window reading_window(const struct table_reading *reading);

static inline int32_t process_rank(const struct process *process)
{
    return process->info.rank > INT32_MAX ? -1 : (int32_t)process->info.rank;
}

static inline const struct process_facts *reading_facts(const struct table_reading *reading,
                                                        const struct process *process)
{
    return &reading->trace->facts[process->index];
}

ALWAYS_INLINE void reading_put_time(struct table_reading *reading, size_t column, int64_t time)
{
    rows_put(&reading->rows, column, time_between(reading->origin, time));
}

static inline int64_t reading_stack_base(const struct table_reading *reading,
                                         const struct process *process)
{
    return (int64_t)reading_facts(reading, process)->number << 32;
}

/* For a stack of the present process. */
ALWAYS_INLINE void reading_put_stack(struct table_reading *reading, size_t column, uint32_t stack)
{
    if (stack)
        rows_put(&reading->rows, column, reading->stack_base + stack);
}

/* The event as the table of names describes it. */
ALWAYS_INLINE const litl_event_t *reading_name_event(const struct table_reading *reading,
                                                     const litl_event_t *event)
{
    return unlikely(reading->filter.codes) ? codes_apply(reading->filter.codes, event) : event;
}

#endif
