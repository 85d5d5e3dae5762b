/* What each thread is inside when its trace ends, whom it waits for, and whether that is a
 * deadlock.
 */
#ifndef ANALYSIS_WAITS_WHERE_H
#define ANALYSIS_WAITS_WHERE_H

#include "analysis/common/incomplete.h"
#include "analysis/common/notes.h"
#include "analysis/waits/work.h"

#define AWAITED_MAX 8

struct entered_span {
    const char *name;
    uint32_t stack;
    int64_t start;
    const struct location *site; /* that called it; null if it is not known */
};

/* A rank, or else a thread of the same process. */
struct awaited {
    int64_t rank;
    const struct thread *thread;
};

struct thread_place {
    const struct thread *thread;
    VEC(struct entered_span) inside; /* the outermost first */
    struct entered_span previous;    /* the latest to end; its name is null if none has */
    bool is_polling;                 /* that was a test or probe that found nothing */
    bool is_in_older_call; /* its innermost span is a call from before an attach, seen in samples */
    int64_t since;         /* when it entered its innermost span, or else left the last */
    uint64_t ns;           /* from then to the end */
    bool is_at_least; /* it was killed at an unknown time, so that is only until its last sign of
                         life */

    struct awaited awaited[AWAITED_MAX];
    size_t awaited_count;
    unsigned awaited_operation;   /* in MPI: MPI_OP_RECEIVE, else MPI_OP_SEND or a collective's */
    bool awaits_more, awaits_any; /* the second, if one of them would do */
    bool is_deadlocked;           /* it is in a cycle, or waits for one */
    size_t group;                 /* equal for threads at the same place in the code */
};

struct cycle_step {
    const struct thread *thread;
    struct entered_span call;
};

/* A zeroed one is empty. It must not outlive the trace set. */
struct where {
    VEC(struct thread_place) threads; /* by group, the smallest first, and then by rank */
    VEC(struct cycle_step) cycle;     /* of a deadlock: each waits for the next */
    bool has_spans, is_over;          /* the second, if every process had finished */
    unsigned gaps;                    /* a bit for each enum gap */
    struct notes notes;
};

/* The filter chooses the threads to list, and its end is the moment to look at. With no `calls`,
 * threads are not grouped and spans have no sites. All workers call it. Damage goes to the set's
 * report. Returns 0 or -ENOMEM; free it either way. */
int where_find(struct where *where, struct trace_set *set, const struct filter *filter,
               struct calls *calls);
void where_free(struct where *where);

#endif
