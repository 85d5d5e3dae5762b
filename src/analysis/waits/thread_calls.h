/* The calls of the omp and pthread tracers, decoded alike. */
#ifndef ANALYSIS_WAITS_THREAD_CALLS_H
#define ANALYSIS_WAITS_THREAD_CALLS_H

#include "analysis/messages/ranks.h"
#include "format/omp_events.h"
#include "format/pthread_events.h"

enum thread_field {
    THREAD_FIELD_PRIMARY,
    THREAD_FIELD_LEVEL,
    THREAD_FIELD_LOCK,
    THREAD_FIELD_THREAD,
    THREAD_FIELD_CREATOR,
    THREAD_FIELD_OBJECT,
    THREAD_FIELD_HOLDER,
    THREAD_FIELD_ERROR,
    THREAD_FIELDS
};

static inline const char *thread_field_name(unsigned field)
{
    static const char names[THREAD_FIELDS][8] = {
        OMP_PRIMARY_FIELD,     OMP_LEVEL_FIELD,      OMP_LOCK_FIELD,       PTHREAD_THREAD_FIELD,
        PTHREAD_CREATOR_FIELD, PTHREAD_OBJECT_FIELD, PTHREAD_HOLDER_FIELD, PTHREAD_ERROR_FIELD};

    return names[field];
}

static inline struct call_decoder thread_decoder(void)
{
    return (struct call_decoder){thread_field_name, .field_count = THREAD_FIELDS};
}

static inline bool is_omp(const struct definition *definition, enum omp_operation operation)
{
    return definition->tracer == TRACER_OMP && definition->operation == operation;
}

/* Keys that are unique in a trace set. */
static inline uint64_t tid_key(const struct process *process, uint64_t tid)
{
    return key_with(key_with(0, process->index), tid);
}

/* Of an omp_fork or omp_parallel. */
static inline uint64_t team_key(const struct process *process, const struct traced_call *call)
{
    return key_with(tid_key(process, (uint64_t)call_number(call, THREAD_FIELD_PRIMARY, 0)),
                    (uint64_t)call_number(call, THREAD_FIELD_LEVEL, 0));
}

/* Of the lock or other object that a call is about. Those with no address go by their kind. */
static inline uint64_t object_key(const struct process *process, const struct traced_call *call)
{
    int64_t address =
        call_number(call, THREAD_FIELD_LOCK, call_number(call, THREAD_FIELD_OBJECT, 0));

    if (!address && !strncmp(call->definition->name, "omp_ordered", 11))
        address = 1;
    return key_with(tid_key(process, call->definition->tracer), (uint64_t)address);
}

/* The innermost omp_parallel; null if there is none. */
static inline const struct traced_call *team_region(const call_stack_t *calls)
{
    for (size_t i = calls->count; i-- > 0;)
        if (is_omp(calls->items[i].definition, OMP_OP_PARALLEL))
            return &calls->items[i];
    return NULL;
}

#endif
