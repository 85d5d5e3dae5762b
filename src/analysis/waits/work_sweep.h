/* What work_charges.c and work_polls.c share. */
#ifndef ANALYSIS_WAITS_WORK_SWEEP_H
#define ANALYSIS_WAITS_WORK_SWEEP_H

#include "analysis/spans/spans.h"
#include "analysis/waits/thread_calls.h"
#include "analysis/waits/work_charges.h"
#include "format/mpi_events.h"

/* Where the number of nanoseconds that each one counts for changes. */
struct change {
    int64_t time;
    double weight;
    int depth;
};

struct sweep {
    VEC(struct change) changes;
    size_t at;
    int64_t now;
    double weight;
    int depth;

    struct spans spans;
    VEC(struct place_in_code) places; /* by slot */
    struct place_in_code previous;    /* the latest span to end */
    int64_t kept_from;                /* before this, others may have followed that unseen */
    double outside;                   /* since then */
    struct table charges;
    bool has_failed;

    /* Of the open span that may poll: nothing is charged until its end. */
    int64_t poll_start;
    double poll_ns;
    VEC(struct charge) poll_samples;
    VEC(struct charge) polls; /* the time in each site's polls that no span has covered yet */
};

static inline void charge(struct sweep *sweep, struct charge key)
{
    if (key.ns <= 0)
        return;
    uint64_t hash =
        key_with(key_with(key_with(key.kind, (uintptr_t)key.place.name), (uintptr_t)key.next.name),
                 (uint64_t)key.place.stack << 32 | key.next.stack);
    struct charge *total = table_get(&sweep->charges, hash);

    if (total)
        total->ns += key.ns;
    else if ((total = table_add(&sweep->charges, hash, sizeof *total)))
        *total = key;
    sweep->has_failed |= !total;
}

static inline const struct place_in_code *innermost(const struct sweep *sweep)
{
    const struct open_span *span = spans_innermost(&sweep->spans);

    return span ? &sweep->places.items[spans_slot(&sweep->spans, span)] : NULL;
}

static inline bool may_poll(const struct definition *definition)
{
    return definition && definition->tracer == TRACER_MPI &&
           (definition->operation == MPI_OP_TEST || definition->operation == MPI_OP_PROBE ||
            definition->operation == MPI_OP_MATCHED_PROBE ||
            definition->operation == MPI_OP_WIN_WAIT);
}

/* work_polls.c. Charges the span that may poll, if it is the innermost, as an ordinary one. */
void polls_end_single_call(struct sweep *sweep);

/* Null unless the event ends a run of polls. */
const uint64_t *polls_time_inside(const litl_event_t *event);

/* For a run of polls that has just ended. */
void polls_end_run(struct sweep *sweep, struct place_in_code place, uint64_t inside);

#endif
