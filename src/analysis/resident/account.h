/* The account of resident memory: each byte of the chosen page samples, in exactly one class. */
#ifndef ANALYSIS_RESIDENT_ACCOUNT_H
#define ANALYSIS_RESIDENT_ACCOUNT_H

#include "analysis/resident/sampled_heap.h"

enum resident_class {
    RESIDENT_HEAP,         /* the bytes that live blocks asked for */
    RESIDENT_UNKNOWN_HEAP, /* the allocator's, where the trace lacks blocks */
    RESIDENT_OVERHEAD,     /* live blocks' headers and padding */
    RESIDENT_FREE,         /* the rest of the allocator's */
    RESIDENT_MAPPINGS,     /* the program's private, anonymous ones */
    RESIDENT_FILES,
    RESIDENT_SHARED,
    RESIDENT_STACKS,
    RESIDENT_STATIC,
    RESIDENT_CODE,
    RESIDENT_MPI,
    RESIDENT_LITL,
    RESIDENT_UNEXPLAINED,
    RESIDENT_CLASSES
};

extern const struct resident_class_name {
    const char *key, *words; /* "stacks", "threads' stacks" */
} resident_class_names[RESIDENT_CLASSES];

/* A part of a class, summed over the processes. Its texts last as long as the trace set. */
struct resident_item {
    enum resident_class kind;
    const char *name; /* never empty */
    const char *path; /* of its library or file; may be empty */
    const char *file; /* the source of a variable whose name needs it; else empty */
    uint64_t resident, size;
    bool is_variable;
    uint64_t tid;                  /* of a stack, if the account has one process; else 0 */
    struct extent range;           /* of unexplained memory; else empty */
    const struct process *process; /* whose range that is */
};

/* A rank with its children, or a process that has no rank. */
struct resident_row {
    const struct process *process; /* its first */
    int64_t time;                  /* of that one's sample */
    int64_t heap_peak_time;        /* of its heap's highest level before that */
    uint64_t total, bytes[RESIDENT_CLASSES];
};

enum { SITE_RESIDENT, SITE_NOT_RESIDENT, SITE_BLOCKS }; /* the values of the shares */

struct resident_account {
    /* The classes add up to `total`: the kernel's figure `resident`, and the pages that it does not
     * count. Those are of hugetlb, and the `surplus` that came while a sample was taken. */
    uint64_t total, bytes[RESIDENT_CLASSES];
    uint64_t resident, hugetlb, surplus;
    uint64_t anonymous, file, shared; /* the kernel's parts of `resident` */
    uint64_t swapped, page_tables;
    uint64_t scattered; /* of which only the stretch that it lies in is known */

    uint64_t heap_not_resident; /* of the blocks of RESIDENT_HEAP */
    uint64_t heap_drop; /* from each heap's highest level before its sample, in requested bytes */
    uint64_t inherited; /* of that class, in forked children */
    uint64_t sample_interval; /* the largest; 0 if no heap was sampled */
    bool lacks_blocks;

    size_t process_count;
    VEC(struct resident_row) rows; /* the largest first */
    struct shares heap_sites, mapping_sites;
    VEC(struct resident_item) items; /* by class, and then the largest first */
};

/* The scope's heap must be malloc's, and its filter must hide no blocks. Without `calls`, it opens
 * no module's file, and leaves out the sites and the items. Returns 0 or reports a failure. Free
 * the account in either case. */
int resident_account_make(struct resident_account *account, const struct heap_scope *scope,
                          const struct sample_choice *choice, struct calls *calls);
void resident_account_free(struct resident_account *account);

/* Such as "resident memory of rank 3, near its peak (2.104 s), is 3.1 GiB: heap in use, 2.8
 * GiB; static data, 251.0 MiB; others, 48.2 MiB; unexplained, 1.2 MiB." Empty if there is no
 * sample. */
struct resident_line {
    char text[700];
    uint64_t total, heap; /* the second is all that may be in live blocks */
};

/* Near the peak of one process, or with null of all that the filter wants. This replays
 * them, on worker 0 alone. Returns 0 or reports a failure. */
int resident_account_line(struct resident_line *line, struct heap_analysis *analysis,
                          const struct process *only);

#endif
