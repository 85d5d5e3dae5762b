/* Who sends how much to whom, by MPI's point-to-point calls. */
#ifndef ANALYSIS_WAITS_MATRIX_H
#define ANALYSIS_WAITS_MATRIX_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/filter/filter.h"

#define MATRIX_SIZE_CLASSES 64

struct traffic {
    uint64_t messages, bytes;
};

/* Ranks are those of MPI_COMM_WORLD; a negative one is a process outside it. */
struct rank_pair {
    int32_t from, to;
    struct traffic traffic;
};

/* The messages from one call site to one rank that were never received. */
struct unreceived {
    struct rank_pair pair;
    const struct thread *thread;
    const char *call;
    uint32_t stack;
    int64_t tag, time; /* of the first */
};

/* A zeroed one is empty. It must not outlive the trace set. */
struct matrix {
    VEC(struct rank_pair) pairs; /* the most bytes first */
    VEC(struct unreceived) unreceived;
    struct traffic total, never_received;
    struct traffic sizes[MATRIX_SIZE_CLASSES]; /* class n has the sizes of n bits */
    size_t rank_count;                         /* that made MPI calls */
    unsigned gaps;                             /* a bit for each enum gap */
    struct notes notes;
};

/* A message counts if the filter wants either end, and the time at which it was sent. Damage goes
 * to the set's report. Returns 0 or -ENOMEM; free it either way. */
int matrix_find(struct matrix *matrix, struct trace_set *set, const struct filter *filter);
void matrix_free(struct matrix *matrix);

#endif
