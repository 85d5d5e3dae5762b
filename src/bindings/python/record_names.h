/* Which names a thread's open spans have.
 *
 * A reader pairs an end with its thread's latest open span of that name. Coroutines and generators
 * end theirs in any order, so each needs a name that no other open span has: "NAME", then "NAME #2"
 * and so on. A name is known here by the id of its end. Nothing here calls Python. */
#ifndef BINDINGS_PYTHON_RECORD_NAMES_H
#define BINDINGS_PYTHON_RECORD_NAMES_H

#include <stdbool.h>

#include "base/bytes.h"
#include "litl.h"

struct span_name {
    uint32_t open;    /* how many spans have it */
    bool has_crossed; /* some of those that were expected to nest did not */

    uint32_t extra_count; /* of the numbered names that were made from it */
    litl_id_t first_free; /* a list of those that no span has */

    uint32_t number; /* these two are for a numbered name */
    litl_id_t next_free;
};

struct span_names {
    struct span_name *by_id;
    size_t size;
    /* No other thread has this, nor the same one after a fork. 0 until the first span. */
    uint64_t thread;
};

extern __thread struct span_names span_names LITL_TLS_MODEL_;

/* Returns 0 or an errno value. */
int span_names_set_up(void);

bool span_names_grow(litl_id_t id);

/* Null when out of memory. The pointer is valid until the thread's next call of this. */
ALWAYS_INLINE struct span_name *span_name_of(litl_id_t id)
{
    return likely(id < span_names.size) || span_names_grow(id) ? &span_names.by_id[id] : NULL;
}

/* Reserves a number above 1 for a span that would have had this name. */
uint32_t span_name_take_number(struct span_name *plain);

/* Gives the number back. Both names have been through span_name_of. */
void span_name_free_number(litl_id_t plain, litl_id_t numbered, uint32_t number);

#endif
