/* A page sample: one chunk that says which pages of a process were resident at one time. It stands
 * alone, and knows no blocks. doc/format.md gives its bytes. */
#ifndef FORMAT_PAGE_SAMPLES_H
#define FORMAT_PAGE_SAMPLES_H

#include "format/meta.h"

/* The numbers, up to PAGES_FACT_COUNT, come first. A mapping opens its items, as does a thread. */
enum page_sample_tag {
    PAGES_NUMBER = 1,
    PAGES_TIME = 2,
    PAGES_PAGE_SIZE = 3,
    PAGES_CAUSE = 4,
    PAGES_FLAGS = 5,
    PAGES_DURATION = 6,
    PAGES_RESIDENT = 7,
    PAGES_RESIDENT_ANONYMOUS = 8,
    PAGES_RESIDENT_FILE = 9,
    PAGES_RESIDENT_SHARED = 10,
    PAGES_SWAPPED = 11,
    PAGES_TABLES = 12,
    PAGES_HUGETLB = 13,
    PAGES_NODE_STRIDE = 14,
    PAGES_FACT_COUNT,
    PAGES_POLICY = 20, /* the process's, or the open mapping's: a mode and a mask of nodes */
    PAGES_MAPPING = 21,
    PAGES_PATH = 22,
    PAGES_MAPPING_HUGE = 23,
    PAGES_RUNS = 24,
    PAGES_TID = 25,
    PAGES_STACK = 26,
    PAGES_AFFINITY = 27,
    PAGES_PROCESSOR = 28,
    PAGES_CPU_TIME = 29,
    PAGES_THREAD_NAME = 30
};

enum page_sample_cause {
    PAGES_AT_EXIT = 1, /* or at an exec, or a detachment */
    PAGES_ON_GROWTH = 2,
    PAGES_BEFORE_RELEASE = 3, /* of a large block, which is still live */
    PAGES_PERIODIC = 4
};

enum page_sample_flag {
    PAGES_DETAILED = 1,  /* of --trace pages: it has huge pages, policies and threads' places */
    PAGES_HAS_NODES = 2, /* not if the kernel lacks or forbids move_pages */
    PAGES_HUGE_BY_MAPPING = 4, /* the kernel told only how much of each mapping is in huge pages */
    PAGES_LACKS_THREADS = 8    /* it had more than fit, or they could not be listed */
};

enum page_mapping_kind {
    PAGES_IN_ANONYMOUS = 0,
    PAGES_IN_HEAP = 1,   /* what brk has given */
    PAGES_IN_STACK = 2,  /* the first thread's; other threads' are anonymous */
    PAGES_IN_FILE = 3,   /* shared memory too, such as /dev/shm/x, /SYSV0 and /dev/zero */
    PAGES_IN_KERNEL = 4, /* such as [vdso] */
    PAGES_IN_SEVERAL = 5 /* stands for mappings that did not fit, and for the gaps between them */
};

enum page_mapping_flag {
    PAGES_READABLE = 1,
    PAGES_WRITABLE = 2,
    PAGES_EXECUTABLE = 4,
    PAGES_SHARED = 8,
    PAGES_OWN = 16,        /* the recorder's: its buffers, tables and libraries */
    PAGES_OF_HUGETLB = 32, /* the kernel does not count such pages as resident */
    PAGES_SAME_PATH = 64   /* as the last mapping that had one */
};

/* The kernel's MPOL_ numbers. */
enum page_policy_mode {
    PAGES_POLICY_DEFAULT = 0,
    PAGES_POLICY_PREFERRED = 1,
    PAGES_POLICY_BIND = 2,
    PAGES_POLICY_INTERLEAVE = 3,
    PAGES_POLICY_LOCAL = 4,
    PAGES_POLICY_PREFERRED_MANY = 5,
    PAGES_POLICY_WEIGHTED_INTERLEAVE = 6
};

enum page_run_flag {
    PAGES_RUN_HUGE = 1,
    PAGES_RUN_HAS_GAP = 2, /* these three say which numbers follow */
    PAGES_RUN_HAS_HOLES = 4,
    PAGES_RUN_HAS_NODE = 8
};

#define PAGES_RUN_FLAG_BITS 4
#define PAGES_MAX_NODES 1024
#define PAGES_NO_NODE 0xFFFF

/* In pages. All but `holes` of them are resident. */
struct stored_run {
    uint64_t first, count, holes;
    uint16_t node;
    bool is_huge;
};

#define STORED_RUN_BOUND ((size_t)4 * VARINT_MAX)

/* `*next` is the page after the previous run of this item, or 0. */
static inline uint8_t *stored_run_put(uint8_t *to, uint64_t *next, const struct stored_run *run)
{
    uint64_t gap = run->first - *next;

    to = varint_put(to, run->count << PAGES_RUN_FLAG_BITS | (run->is_huge ? PAGES_RUN_HUGE : 0) |
                            (gap ? PAGES_RUN_HAS_GAP : 0) | (run->holes ? PAGES_RUN_HAS_HOLES : 0) |
                            (run->node != PAGES_NO_NODE ? PAGES_RUN_HAS_NODE : 0));
    if (gap)
        to = varint_put(to, gap);
    if (run->holes)
        to = varint_put(to, run->holes);
    if (run->node != PAGES_NO_NODE)
        to = varint_put(to, run->node);
    *next = run->first + run->count;
    return to;
}

/* The page size of a trace that does not give one, and the sizes that one may give. */
#define USUAL_PAGE_SIZE 4096

static inline bool page_size_is_valid(uint64_t size)
{
    return size >= USUAL_PAGE_SIZE && size <= 1 << 20 && !(size & (size - 1));
}

/* Gives a fact of a payload, or 0. VARINT_MAX bytes past its end are readable. */
static inline uint64_t page_sample_fact(const uint8_t *payload, size_t size,
                                        enum page_sample_tag tag)
{
    const uint8_t *end = payload + size;

    for (struct meta_item item; meta_next(&payload, end, &item) && item.tag < PAGES_POLICY;)
        if (item.tag == tag)
            return item.number;
    return 0;
}

#endif
