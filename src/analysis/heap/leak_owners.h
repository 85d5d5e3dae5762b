/* Tells, from its stack, whether a block that was never freed is one that a runtime keeps on
 * purpose or the program's. In doubt it is the program's. */
#ifndef ANALYSIS_HEAP_LEAK_OWNERS_H
#define ANALYSIS_HEAP_LEAK_OWNERS_H

#include "analysis/heap/heap_analysis.h"
#include "analysis/sites/runtimes.h"

/* A lack of memory sets `calls->has_failed`. It must not outlive the input. */
struct leak_owners {
    struct calls *calls;
    bool counts_runtimes; /* so all is the program's, with its stack as it is */

    struct runtime_cache libraries;
    struct table functions; /* by the address of a name */
    struct table entries;   /* by the site that has called them */
};

struct leak_owners leak_owners_new(const struct heap_analysis *analysis, struct calls *calls);
void leak_owners_free(struct leak_owners *owners);

struct leak_owner {
    enum runtime runtime;
    struct origin origin; /* from the program's own frame, unless wrappers are kept */
    bool is_unnamed;      /* the program's only because names or frames are missing */
};

struct leak_owner leak_owner_find(struct leak_owners *owners, const struct origin *origin);

/* The runtime's function that the program has called. Either may be null. */
struct runtime_entry {
    const char *function;
    const char *object; /* see runtime_calls.h */
};

/* For the origin of an owner that has been found. */
struct runtime_entry leak_owner_entry(const struct leak_owners *owners,
                                      const struct origin *origin);

#endif
