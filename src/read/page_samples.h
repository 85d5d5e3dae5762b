/* A process's page samples, which stay on disk until they are asked for.
 *
 * A sample describes the address space, and knows no blocks: intersect it with those that are live
 * at its time. Other threads ran while it was taken, so its parts may disagree a little.
 *
 * `process->has_page_samples` is known even of a process that needs trace_set_load before these
 * calls. They change nothing in the trace set, so any number of threads may make them, each with
 * its own report. Whatever the file says, what they give keeps the promises below. */
#ifndef READ_PAGE_SAMPLES_H
#define READ_PAGE_SAMPLES_H

#include "format/page_samples.h"
#include "read/trace_set.h"

/* Amounts are in bytes, and are the kernel's own. Those that it did not give are 0. */
struct page_sample_info {
    size_t chunk;    /* among the process's `page_chunks` */
    uint64_t number; /* in its process, from 1; there may be gaps */
    int64_t time;    /* on the set's timeline, as the times of events from a cursor are */
    /* From before the part of the run that a ring has kept, which has no later one. The nearest
     * heap is then that at the start of the kept part. */
    bool is_earlier;
    enum page_sample_cause cause;
    unsigned flags;    /* of enum page_sample_flag */
    uint64_t duration; /* of taking it, in nanoseconds */
    uint64_t resident; /* RSS: the sum of the next three */
    uint64_t resident_anonymous, resident_file, resident_shared;
    uint64_t swapped, page_tables, hugetlb; /* these are no part of it */
};

struct page_sample_list {
    VEC(struct page_sample_info) infos; /* by time */
};

/* Returns 0 or reports a failure. Damaged samples are reported and left out. A summary has its
 * latest and its largest, and no blocks to go with them. Free the list in either case. */
int page_samples_list(struct page_sample_list *list, struct process *process,
                      struct report *report);
void page_samples_free_list(struct page_sample_list *list);

struct page_policy {
    unsigned mode;  /* an enum page_policy_mode, maybe of a later kernel */
    uint64_t nodes; /* a bit for each of the first 64 */
};

/* A mapping of the kernel's is split where only a part of it is the recorder's. */
struct page_mapping {
    uint64_t start, end;
    enum page_mapping_kind kind;
    unsigned flags; /* of enum page_mapping_flag */
    /* As in /proc/PID/maps, so any bytes, and maybe with " (deleted)". Null if it has none, or if a
     * cut has left it out. An anonymous mapping may have a name, such as "[anon:x]". */
    const char *path;
    uint64_t file_offset;
    struct page_policy policy; /* the default stands for the process's */
    uint64_t resident, huge;   /* as page_sample_measure gives them for all of it */
};

/* Pages that the kernel counts as resident, or as hugetlb: not the shared page of zeros, nor those
 * of a file that are merely cached. Where they lie too scattered to list, or the kernel does not
 * say where, `resident` is less than the run's size. The sums are right then too. */
struct page_run {
    uint64_t start, end, resident;
    uint16_t node; /* the system's number, below `node_count`; or PAGES_NO_NODE */
    bool is_huge;  /* only in a detailed sample */
};

/* One that was alive, whether or not it has recorded. `tid` is that of its litl_thread_info_t. */
struct page_thread {
    uint64_t tid;
    uint64_t stack_start, stack_end; /* with its static TLS, but for the first; 0 if not known */
    /* The rest is only in a detailed sample. */
    const char *name;              /* may be null */
    struct processor_set affinity; /* of size 0 if not known */
    int32_t processor;             /* where it last ran, below MAX_PROCESSORS; or -1 */
    uint64_t cpu_time;             /* since it began, in nanoseconds */
};

/* A zeroed one is ready, and can be reused for sample after sample. */
struct page_sample {
    struct page_sample_info info;
    uint64_t page_size;
    uint64_t node_stride;      /* a node was asked for at least once in so many bytes */
    unsigned node_count;       /* one more than the highest node of any run */
    struct page_policy policy; /* of the process */
    /* Both by address, with none empty and none that overlap. A run may span several mappings. */
    VEC(struct page_mapping) mappings;
    VEC(struct page_run) runs;
    VEC(struct page_thread) threads;
    VEC(uint8_t) bytes; /* holds the paths, names and affinities */
};

/* Returns 0, or 1 after reporting damage, or reports a failure. Free the sample in each case. */
int page_sample_read(struct page_sample *sample, struct process *process,
                     const struct page_sample_info *info, struct report *report);
void page_sample_free(struct page_sample *sample);

/* In bytes. `resident` has the pages of hugetlb, which `info.resident` has not. */
struct page_totals {
    uint64_t resident, huge;
    uint64_t without_node; /* the part of `resident` that is in no entry of `by_node` */
};

/* Adds to the totals what is resident from `start` to before `end`, which need not be whole pages.
 * The parts of a range add up to exactly the whole, but for `huge` with PAGES_HUGE_BY_MAPPING.
 * `by_node` is null, or has `node_count` entries that are added to. It takes a binary search, and a
 * step for each run in the range. */
void page_sample_measure(const struct page_sample *sample, uint64_t start, uint64_t end,
                         struct page_totals *totals, uint64_t *by_node);

/* The first that ends after the address, or the count. */
size_t page_sample_first_run(const struct page_sample *sample, uint64_t address);
size_t page_sample_first_mapping(const struct page_sample *sample, uint64_t address);

/* Null if none has the address. */
const struct page_mapping *page_sample_mapping_at(const struct page_sample *sample,
                                                  uint64_t address);

/* The last step of page_sample_read: sets each mapping's `resident` and `huge`. */
void page_sample_sum_mappings(struct page_sample *sample);

#endif
