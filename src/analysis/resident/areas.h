/* One process's mappings, divided among their owners. Live blocks lie on top of these areas, and
 * what they leave of one is its owner's. */
#ifndef ANALYSIS_RESIDENT_AREAS_H
#define ANALYSIS_RESIDENT_AREAS_H

#include "analysis/resident/account.h"
#include "analysis/sites/runtimes.h"

struct area {
    struct extent extent;
    struct resident_item item;   /* its `resident` is what has not yet been taken out */
    uint64_t identity;           /* tells apart the items of one name */
    const struct origin *origin; /* of a mapping that goes by its site; else null */
    uint64_t variable_size;      /* of the whole variable, which may lie in several areas */
    bool is_thread_local;
};

/* What lasts from process to process. A zeroed one is ready. */
struct owners {
    struct calls *calls; /* null if nothing is to be named */
    bool names_threads;
    struct runtime_cache stacks;
    struct table libraries; /* by the address of a path: 1 + its runtime */
};

struct areas {
    const struct sampled_heap *sampled;
    struct owners *owners;
    VEC(struct area) list; /* by address, once they are all there */
    struct range_set claimed;
    bool has_failed; /* for lack of memory */
};

/* The areas cover just the sample's mappings. Free them even if it has failed. */
void areas_find(struct areas *areas, const struct sampled_heap *sampled, struct owners *owners);

/* Only the static data of the program and its libraries, from a MiB in each. There is none unless
 * the heap is all of malloc's, nor in a forked child: what it inherits counts in the parent. */
void areas_find_large_data(struct areas *areas, const struct sampled_heap *sampled,
                           struct owners *owners);
void areas_free(struct areas *areas);

void owners_free(struct owners *owners);

/* The item of the MPI library or of the tracer that gets what this stack has allocated, where
 * `what` is such as "heap blocks". False if it is the program's. */
bool areas_find_runtime(struct areas *areas, const struct origin *origin, const char *what,
                        struct resident_item *item);

/* The steps of areas_find. Each claim gets what is mapped of its extent, and no earlier one has. */
void areas_claim(struct areas *areas, struct area area);
void areas_claim_stacks(struct areas *areas);
void areas_claim_thread_variable(struct areas *areas, struct area area, uint64_t below_handle);
void areas_claim_old_stacks(struct areas *areas);
void areas_claim_modules(struct areas *areas);
void areas_claim_library(struct areas *areas, struct extent extent, const char *path,
                         bool is_writable);
void areas_claim_allocator(struct areas *areas);

/* The allocator's memory that no block covers, under a name such as "the main heap (brk)". */
struct area areas_of_allocator(const struct areas *areas, struct extent extent, const char *name);

/* Whether a live block of the heap starts in the extent. */
bool areas_have_block(const struct areas *areas, struct extent extent);

/* A lasting copy of the text. Without the memory for it, "?". */
const char *areas_text(struct areas *areas, const char *format, ...) PRINTF_LIKE(2);

static inline struct resident_item item_named(enum resident_class kind, const char *name)
{
    return (struct resident_item){kind, name, .path = "", .file = ""};
}

static inline bool mapping_is_private_memory(const struct page_mapping *mapping)
{
    return !(mapping->flags & PAGES_SHARED) &&
           (mapping->kind == PAGES_IN_ANONYMOUS ||
            (mapping->kind == PAGES_IN_FILE && mapping->path &&
             (!strcmp(mapping->path, "/dev/zero") ||
              !strncmp(mapping->path, "/anon_hugepage", strlen("/anon_hugepage")))));
}

#endif
