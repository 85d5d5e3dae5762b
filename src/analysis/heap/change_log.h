/* What a process has done and the job has yet to take in, oldest first. A process may be far ahead
 * of the others, so the usual change takes only 16 bytes. A zeroed log is empty. */
#ifndef ANALYSIS_HEAP_CHANGE_LOG_H
#define ANALYSIS_HEAP_CHANGE_LOG_H

#include "base/bytes.h"
#include "base/vec.h"

/* Something whose meaning for the job depends on what other processes have done by then. */
struct heap_change {
    int64_t time;
    uint64_t bytes; /* a fall is a negative number */
    union {
        uint64_t blocks;
        const char *name; /* of the type in a failure: one of its definitions */
    };
    uint32_t stack; /* the process's stack total; in a failure, the stack's id */
    enum change_kind {
        LOGGED_BLOCKS,
        LOGGED_NEW_STACK,
        LOGGED_RESIDENT,
        LOGGED_MAPPED,
        LOGGED_FAILURE,
        LOGGED_FAILED_MAPPING /* when the heap is not that of the mappings */
    } kind;
};

enum entry_form { ENTRY_ALLOC, ENTRY_FREE, ENTRY_NEW_STACK, ENTRY_WHOLE, ENTRY_FORMS };
#define ENTRY_SIZE_MAX UINT16_MAX
#define ENTRY_STEPS ((UINT16_MAX + 1) / ENTRY_FORMS)

struct log_entry {
    int64_t time;
    uint32_t stack; /* of one that is kept whole, its number among those */
    uint16_t size;
    uint16_t tag; /* its form, plus ENTRY_FORMS for each step since its anchor */
};

struct step_anchor {
    uint64_t position, step;
};

/* A position counts all the changes that have ever come before. */
struct change_log {
    struct log_entry *ring;
    size_t mask, count;
    uint64_t first; /* the position of the oldest that waits, which has index 0 */
    size_t kept;    /* before that: taken, and not yet dropped */
    VEC(struct whole_change {
        uint64_t position;
        struct heap_change change;
    })
    wholes;
    uint32_t first_whole;
    VEC(struct step_anchor) anchors;
    uint64_t anchor_step; /* of the last */
};

/* Makes room for `count` entries of the steps from `step` to `last_step`, which are fewer than
 * ENTRY_STEPS. Steps never go back. Both give false when out of memory. */
bool change_log_reserve(struct change_log *log, size_t count, uint64_t step, uint64_t last_step);
bool change_log_add(struct change_log *log, const struct heap_change *change, uint64_t step);

uint64_t change_log_step(const struct change_log *log, size_t index);

/* The first ends the waiting of the oldest. The second drops those that have been taken, up to a
 * position. */
void change_log_take(struct change_log *log, size_t count);
void change_log_drop(struct change_log *log, uint64_t position);

/* How many of those that wait are earlier than `time`, or with `or_at` no later. */
size_t change_log_count_before(const struct change_log *log, int64_t time, bool or_at);

void change_log_free(struct change_log *log);

/* Its memory, counted in entries. */
static inline size_t change_log_size(const struct change_log *log)
{
    return log->kept + log->count +
           log->wholes.count * sizeof(struct whole_change) / sizeof *log->ring;
}

ALWAYS_INLINE struct log_entry *change_log_entry(const struct change_log *log, size_t index)
{
    return &log->ring[(size_t)(log->first + index) & log->mask];
}

/* Into room that has been reserved. */
ALWAYS_INLINE void change_log_put(struct change_log *log, enum entry_form form, int64_t time,
                                  uint32_t stack, uint64_t size, uint64_t step)
{
    *change_log_entry(log, log->count++) = (struct log_entry){
        time, stack, (uint16_t)size, (uint16_t)((step - log->anchor_step) * ENTRY_FORMS + form)};
}

/* It does not branch on whether a block has come or gone, which nobody could predict. */
ALWAYS_INLINE struct heap_change change_log_get(const struct change_log *log, size_t index)
{
    const struct log_entry *entry = change_log_entry(log, index);
    uint64_t form = entry->tag % ENTRY_FORMS;

    if (likely(form <= ENTRY_FREE))
        return (struct heap_change){entry->time, (entry->size ^ -form) + form,
                                    .blocks = 1 - 2 * form, .stack = entry->stack};
    if (form == ENTRY_NEW_STACK)
        return (struct heap_change){entry->time, .stack = entry->stack, .kind = LOGGED_NEW_STACK};
    return log->wholes.items[entry->stack - log->first_whole].change;
}

#endif
