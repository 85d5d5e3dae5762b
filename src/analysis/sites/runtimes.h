/* The one list of the libraries that belong to MPI, to OpenMP and to the languages' runtimes. It
 * goes by the names of their files, so one that is linked statically is the program's. */
#ifndef ANALYSIS_SITES_RUNTIMES_H
#define ANALYSIS_SITES_RUNTIMES_H

#include <stdbool.h>

#include "analysis/sites/origin.h"
#include "base/table.h"

enum runtime {
    RUNTIME_NONE, /* the program's */
    RUNTIME_MPI,
    RUNTIME_OPENMP,
    RUNTIME_LANGUAGE,
    RUNTIME_LITL,
    RUNTIMES
};

extern const struct runtime_name {
    const char *key, *words; /* "mpi", "MPI" */
} runtime_names[RUNTIMES];

struct runtime_library {
    enum runtime runtime;
    bool is_helper; /* as hwloc: it is that runtime's only where a runtime calls it */
    enum {
        PART_MAIN,
        PART_NETWORK, /* of MPI: what lies below the library that has its objects */
        PART_BINDING, /* of MPI: what lies above it */
        PART_LOADER
    } part;
};

/* For the path of a library or a program. Any thread may call it. */
struct runtime_library runtime_of_library(const char *path);

/* Whether the name matches one of these shell patterns, which have spaces between them. */
bool runtime_list_has(const char *patterns, const char *name);

/* Remembers the answers for modules. A zeroed one is ready; it must not outlive them. */
struct runtime_cache {
    struct table modules;
    bool has_failed; /* memory has run out; the answers are still right */
};

struct site;

/* A line of Python is the program's, and so is a null site. */
struct runtime_library runtime_of_site(struct runtime_cache *cache, const struct site *site);

/* For whom a stack works. Of the frames inside the program's innermost one, the outermost that is
 * MPI's or OpenMP's decides: what the C library or hwloc allocates for MPI is MPI's. Without such a
 * frame, it is the program's, as for strdup, unless the whole stack lies in runtimes. This needs no
 * symbols. Whether a block that is left has leaked is another matter; see heap/leak_owners.h. */
enum runtime runtime_of_stack(struct runtime_cache *cache, const struct origin *origin);

void runtime_cache_free(struct runtime_cache *cache);

#endif
