/* Takes a page sample. It asks only the kernel's tables, so no page is touched or moved.
 *
 * For one thread at a time, in a guard. That may be one of raw_thread.h, or a signal handler with
 * little stack: all that is large lies in one mapping, which lasts as long as the sample. */
#ifndef PRELOAD_PAGES_GATHER_H
#define PRELOAD_PAGES_GATHER_H

#include "preload/pages/proc_files.h"
#include "preload/pages/runs.h"
#include "preload/runtime/runtime.h"

#pragma GCC visibility push(hidden)

struct sample_request {
    uint64_t number;
    enum page_sample_cause cause;
    int64_t time;
    bool is_detailed;
    size_t size_limit; /* of the payload */
};

#define GATHER_BATCH 1024
#define GATHER_SPARE_LOOKS ((uint64_t)1 << 22)

struct gathering {
    uint8_t *chunk; /* with room for its head */
    size_t payload_size;

    /* The rest is for the steps below. */
    size_t mapped_size;
    struct sample_request request;
    uint64_t facts[PAGES_FACT_COUNT];
    unsigned page_bits;
    int pagemap;           /* or -1 */
    bool can_scan;         /* with PAGEMAP_SCAN */
    bool has_smaps;        /* so each mapping comes with its resident bytes */
    bool doubts_smaps;     /* it has left out huge pages that pagemap shows */
    uint8_t *to;           /* where the next item goes */
    uint64_t spare_looks;  /* pages that may still be looked at, beyond each mapping's share */
    uint64_t listed_pages; /* the resident ones, by smaps */
    struct range first_stack;
    struct run_list runs;
    struct proc_mapping mapping;
    struct proc_lines lines;
    char last_path[PROC_LINE_MAX];
    union {
        uint64_t words[4 * GATHER_BATCH];
        unsigned char bytes[32 * GATHER_BATCH];
        struct {
            void *pages[GATHER_BATCH];
            int nodes[GATHER_BATCH];
        };
    } batch;
};

/* Null, with errno set, if /proc cannot be read or there is no memory. */
struct gathering *gather_sample(const struct sample_request *request);
void gather_free(struct gathering *gathering);

/* In residency.c. The second adds the runs of `gathering->mapping`. */
bool residency_can_scan(int pagemap);
void residency_add(struct gathering *gathering);

/* Each of these writes items, and stops short of `end`. */

/* In mappings.c. It also finds the runs. False if the list cannot be read. */
bool mappings_put(struct gathering *gathering, const uint8_t *end);

/* In nodes.c. The second is for the mapping at `address`, or for the calling thread if that is 0,
 * and needs POLICY_BOUND bytes. */
void nodes_put_runs(struct gathering *gathering, const uint8_t *end);
void nodes_put_policy(struct gathering *gathering, uint64_t address);
#define POLICY_BOUND (META_OVERHEAD + (size_t)2 * VARINT_MAX)

/* In threads.c. */
void threads_put(struct gathering *gathering, const uint8_t *end);

#pragma GCC visibility pop

#endif
