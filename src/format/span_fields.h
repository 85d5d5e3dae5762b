/* What a profile of time makes of spans. A summary is such a profile, so the recorder and the
 * readers must agree on it. */
#ifndef FORMAT_SPAN_FIELDS_H
#define FORMAT_SPAN_FIELDS_H

#include "base/bytes.h"
#include "format/functions_events.h"
#include "format/mpi_events.h"
#include "format/omp_events.h"
#include "format/pthread_events.h"
#include "format/tracers.h"
#include "litl_field.h"

/* Longer call paths lose their middle. */
#define PATH_DEPTH_MAX 128

#define DURATION_STEP_BITS 4
#define DURATION_STEPS (1u << DURATION_STEP_BITS)

/* The values under DURATION_STEPS have a bucket each, and each power of two above them has that
 * many. */
ALWAYS_INLINE unsigned durations_bucket(uint64_t duration)
{
    unsigned shift = 63 - DURATION_STEP_BITS - (unsigned)__builtin_clzll(duration | DURATION_STEPS);

    return (shift << DURATION_STEP_BITS) + (unsigned)(duration >> shift);
}

/* Folded polls move time between sums, which may pass below 0 on the way, or stay there if the
 * trace lies. */
static inline uint64_t time_or_zero(uint64_t sum)
{
    return sum >> 63 ? 0 : sum;
}

/* 0 stands for none. */
ALWAYS_INLINE uint64_t shorter_gap(uint64_t a, uint64_t b)
{
    return MIN(a - 1, b - 1) + 1;
}

/* Such a span seldom has events inside. */
static inline bool span_is_call(unsigned tracer)
{
    return tracer == TRACER_MPI || tracer == TRACER_IO || tracer == TRACER_PTHREAD;
}

/* What the begins or the ends of one definition mean. Fields are given by place, or as -1. */
struct span_fields {
    int8_t count, inside, thread, level, joined;
    bool is_resumed, is_join; /* the second, unless it has failed */
    bool is_special;          /* it has one of those */
};

static inline int8_t span_find_field(const litl_field_t *fields, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if ((fields[i].type == LITL_FIELD_INT || fields[i].type == LITL_FIELD_UINT) &&
            !strcmp(fields[i].name, name))
            return (int8_t)i;
    return -1;
}

static inline struct span_fields span_fields_of(const litl_field_t *fields, size_t count,
                                                unsigned tracer, unsigned operation)
{
    struct span_fields has = {-1, -1, -1, -1, -1, false, false, false};

    if (tracer == TRACER_MPI || tracer == TRACER_IO)
        has.count = span_find_field(fields, count, mpi_field_name(MPI_FIELD_COUNT));
    if (tracer == TRACER_MPI && has.count >= 0)
        has.inside = span_find_field(fields, count, mpi_field_name(MPI_FIELD_INSIDE));
    if (tracer == TRACER_MPI && operation == MPI_OP_PCONTROL)
        has.level = span_find_field(fields, count, mpi_field_name(MPI_FIELD_LEVEL));
    if (tracer == TRACER_OMP && operation == OMP_OP_PARALLEL)
        has.thread = span_find_field(fields, count, OMP_THREAD_FIELD);
    has.is_resumed = tracer == TRACER_FUNCTIONS && operation == FUNCTION_RESUMED;
    has.is_join = tracer == TRACER_PTHREAD && operation == PTHREAD_OP_JOIN &&
                  span_find_field(fields, count, PTHREAD_ERROR_FIELD) < 0;
    if (has.is_join)
        has.joined = span_find_field(fields, count, PTHREAD_THREAD_FIELD);
    has.is_special =
        has.is_join || has.is_resumed || has.count >= 0 || has.level >= 0 || has.thread >= 0;
    return has;
}

#endif
