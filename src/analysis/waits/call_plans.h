/* How plain_calls.c takes the events of each layout. A thread keeps a plan for each tag. */
#ifndef ANALYSIS_WAITS_CALL_PLANS_H
#define ANALYSIS_WAITS_CALL_PLANS_H

#include "analysis/waits/search.h"
#include "format/mpi_events.h"

#define FIELD(name) (1u << MPI_FIELD_##name)

#define NO_TAG UINT64_MAX

enum plan_kind {
    PLAN_GENERAL,
    PLAN_SKIP,
    PLAN_END,
    PLAN_COMPLETE,
    PLAN_SEND, /* this and the rest are begins */
    PLAN_RECEIVE,
    PLAN_SENDRECV,
    PLAN_COLLECTIVE,
    PLAN_WAIT,
    PLAN_OTHER
};

struct call_plan {
    /* The next window may give the tag another meaning, so a plan holds only while its stamp is the
     * search's. */
    uint64_t stamp;
    struct shape *shape;

    /* Of a begin: the tag of an end that fits it, or NO_TAG; and that tag's plan. */
    uint64_t end_tag;
    const struct call_plan *end;

    uint8_t kind, flags, stack; /* the last is its place in a row, plus 1; or 0 */
    uint8_t style;
    uint32_t known;
    const char *name; /* with the style and the fields, it tells the layout from others */
    uint8_t places[MPI_FIELD_LIMIT];
    const litl_field_t *fields;
    const struct definition *definition;
};

/* Outdates all stamps, and makes room for the tags that the thread has met. It moves the plans. */
void call_plans_begin(struct search *search, struct waiter *waiter);

/* For a tag with no plan or an old stamp. It moves none. */
const struct call_plan *call_plans_renew(struct search *search, struct waiter *waiter,
                                         const struct stream_reader *reader, uint64_t tag);

#endif
