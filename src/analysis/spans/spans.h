/* Pairs one thread's ends with its begins: each with the latest open span of its name.
 *
 * Spans need not nest. A call takes constant time on average, and memory follows the open spans and
 * their names. Objects share nothing, so different threads may use different ones. */
#ifndef ANALYSIS_SPANS_SPANS_H
#define ANALYSIS_SPANS_SPANS_H

#include "base/bytes.h"
#include "base/table.h"
#include "base/vec.h"

/* A pointer to one is valid until the next begin, even if it has ended. */
struct open_span {
    const void *name; /* never read: equal pointers are one name */
    uint64_t number;  /* among the thread's begins, from 0 */

    uint32_t below, above, namesake; /* slots plus 1 */
    bool is_in_table;
};

/* A zeroed one is empty. */
struct spans {
    VEC(struct open_span) pool;
    uint32_t top, spare;
    struct table latest; /* by name: its slot plus 2, or 1 for none */
    uint64_t begun;
};

/* Null when out of memory. */
struct open_span *spans_begin(struct spans *spans, const void *name);

/* Sets `ended` to null if no span of this name is open. False when out of memory, and then nothing
 * has ended. */
bool spans_end(struct spans *spans, const void *name, const struct open_span **ended);

/* The same for an open span that need not be the latest of its name. */
bool spans_end_this(struct spans *spans, const struct open_span *span);

/* Of the open spans, the one that began last; null if there is none. */
static inline const struct open_span *spans_innermost(const struct spans *spans)
{
    return spans->top ? &spans->pool.items[spans->top - 1] : NULL;
}

/* An index for what the caller keeps about a span. No two open spans share one, and a new one is at
 * most the number of slots that were given before. */
static inline size_t spans_slot(const struct spans *spans, const struct open_span *span)
{
    return (size_t)(span - spans->pool.items);
}

/* Whether a span that began later was still open at the end of this one. */
static inline bool span_has_crossed(const struct open_span *ended)
{
    return ended->above;
}

/* Gives a struct that was copied its own memory. False when out of memory, and then it is empty. */
bool spans_unshare(struct spans *spans);

/* Leaves it empty. */
void spans_free(struct spans *spans);

#endif
