/* Call stacks as places in the source, which are the same from process to process and run to run.
 */
#ifndef ANALYSIS_SITES_CALLS_H
#define ANALYSIS_SITES_CALLS_H

#include "analysis/common/arrays.h"
#include "analysis/sites/origin.h"
#include "base/out.h"
#include "base/table.h"

/* Equal ones are one object. Unknown texts are empty. */
struct location {
    uint32_t id; /* from 0, in the order that they were met */
    uint32_t line;
    const char *function, *file, *module;
    const char *title;    /* the function's name where it stands alone; Python's has its file */
    const char *variable; /* the Fortran arrays that it allocates; null if they are not known */
    uint64_t offset;      /* in the module, of the first call that was met here */
    bool is_wrapper, is_python;
    struct location *whole_line;     /* the same without its variable */
    struct location *whole_function; /* and without its line */
};

/* The locations at one return address, the innermost inlined one first. */
struct unfolded {
    size_t count;
    bool is_in_litl_mpi, starts_mpi;
    struct location *items[];
};

#define CUT_STACK_LABEL "(stack cut here)"

struct site;
struct stack_walk;

/* Set the options of a zeroed one. It must not outlive the inputs and symbols that it has seen. */
struct calls {
    VEC(const char *) skips; /* patterns of functions and modules that only pass allocations on */
    bool keeps_usual_wrappers;
    bool by_function;

    VEC(struct location *) locations;
    struct table by_text, by_site;
    VEC(struct location *) stack;
    struct table stack_keys; /* by process: for each frame, the key from there outward, or 0 */
    VEC(struct pending_frame) pending; /* whose keys are being found */

    /* Memory has run out, here or in a user such as shares.h, so no result is to be believed. The
     * functions go on, with `unknown` for any location that they could not make. */
    bool has_failed;
    struct location unknown;
};

/* Passes on whether an allocation has succeeded, and remembers a failure. */
static inline bool calls_check(struct calls *calls, bool has_memory)
{
    calls->has_failed |= !has_memory;
    return has_memory;
}

/* Fills `calls->stack`, from the innermost frame that is no wrapper. It has at least one, unless
 * memory has run out. */
void calls_unfold(struct calls *calls, const struct origin *origin);

/* The same with the wrappers. */
void calls_unfold_whole(struct calls *calls, const struct origin *origin);

/* What would be first in that stack. */
struct location *calls_site(struct calls *calls, const struct origin *origin);

/* A hash of what calls_unfold would give. It meets new locations in the same order, but goes
 * through no frame twice. It leaves at least the first location in `calls->stack`. */
uint64_t calls_stack_key(struct calls *calls, const struct origin *origin);

/* A walk that starts past what has no source line under a Python frame, unless wrappers are kept.
 */
struct stack_walk calls_start_walk(const struct calls *calls, const struct origin *origin);

/* `site` may be null. Null when out of memory. */
const struct unfolded *calls_unfold_site(struct calls *calls, const struct process *process,
                                         struct site *site);

/* For a loop over many stacks, some turns ahead: their frames are seldom in the cache. */
void calls_prefetch(const struct origin *origin);

/* What would be second; null if nothing. */
struct location *calls_caller(struct calls *calls, const struct origin *origin);

/* The one object for this place. Its texts must outlive `calls`. */
struct location *calls_intern(struct calls *calls, struct location wanted);

/* For two of one line: the location that has the variables of both. */
struct location *calls_join(struct calls *calls, struct location *one, struct location *other);

/* A location that stands for no code, such as "(no stack)". The text must outlive `calls`. */
struct location *calls_label(struct calls *calls, const char *text);

/* Whether one of `skips` would take it; and a short one that would take its function, to be freed,
 * or null when out of memory. */
bool location_matches(const struct location *location, const char *pattern);
char *location_pattern(const struct location *location);

/* What calls it is the same in every program. A function of Python's by that name is like any. */
bool location_is_main(const struct location *location);

/* Its name with no folder; but a file such as __init__.py keeps that of its package. */
const char *location_brief_file(const struct location *location);

/* "f at a.c:12", "f (libc.so.6)" or "libc.so.6+0x1234", as it is: not yet escaped. */
void location_write(struct out *out, const struct location *location, bool is_brief);

bool location_has_variable(const struct location *location, const char *name);

/* What follows that for people: " (a, b)", with a long list cut; nothing if it has no variable. */
void location_write_variable(struct out *out, const struct location *location);

/* The first keeps the options. */
void calls_forget(struct calls *calls);
void calls_free(struct calls *calls);

#endif
