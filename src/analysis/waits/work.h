/* What threads were doing during chosen stretches of time. */
#ifndef ANALYSIS_WAITS_WORK_H
#define ANALYSIS_WAITS_WORK_H

#include "analysis/filter/filter.h"
#include "analysis/sites/calls.h"
#include "analysis/waits/stretches.h"

enum work_kind {
    WORK_SPAN,    /* the innermost one: `name`, and maybe `site` */
    WORK_SAMPLED, /* a function: `name`, and `site` is its hottest line */
    WORK_BETWEEN  /* the code from the call at `site` to that at `next_site` */
};

struct work {
    enum work_kind kind;
    const char *name, *next_name;            /* between calls, null is the thread's start or end */
    const struct location *site, *next_site; /* null if unknown */
    uint64_t ns;
};

/* A zeroed one is empty; free `list.items`. It must not outlive the trace set and the `calls`. */
struct work_list {
    VEC(struct work) list; /* the longest first */
    uint64_t ns;
};

/* Shares out the stretches' `ns`, by reading their threads. It sorts them, and they may overlap. Of
 * the filter it uses only the names for codes. All the set's workers call it, and worker 0 has the
 * stretches and the result. False when out of memory. */
bool work_find(struct work_list *works, struct trace_set *set, struct stretch *stretches,
               size_t count, const struct filter *filter, struct calls *calls);

/* "assemble at fem.c:88", or "the code between MPI_Recv at a.c:3 and MPI_Send at a.c:9", with
 * `quote` around each name. It is not yet escaped. */
void work_write(struct out *out, const struct work *work, const char *quote);

/* The same for a call or span, whose site may be null. */
void call_write(struct out *out, const char *name, const struct location *site, const char *quote);

/* The line that made a traced call; null if it is not known. */
const struct location *call_site(struct calls *calls, const struct thread *thread, uint32_t stack);

#endif
