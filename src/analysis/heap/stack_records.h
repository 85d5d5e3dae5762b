/* A stack's figures as they travel between workers, which know equal stacks by a hash. */
#ifndef ANALYSIS_HEAP_STACK_RECORDS_H
#define ANALYSIS_HEAP_STACK_RECORDS_H

#include "analysis/heap/live_heap.h"

#define RECORD_AMOUNTS 8

/* A stack total, or a failure. In a packet, the text of its type follows. */
struct stack_record {
    uint64_t hash; /* equal if the stacks and types are, and both processes have ranks or neither */
    int64_t time;
    uint32_t process, number; /* with the time, these give the order */
    uint32_t stack, flags, longest_growth;
    bool is_kept;
    const char *type;
    uint64_t type_size;
    struct amount amounts[RECORD_AMOUNTS];
};
typedef VEC(struct stack_record) stack_records_t;

/* `known` is as for stack_hash. Running out of memory, here or below, fails the job. */
uint64_t stack_record_hash(struct live_heap *job, struct table *known, const struct origin *origin);

struct stack_record stack_record_new(const struct origin *origin, uint64_t hash, int64_t time,
                                     size_t number);
struct origin stack_record_origin(const struct live_heap *job, const struct stack_record *record);

/* Sends them to the first `receivers` workers, equal stacks to the same, and replaces them with
 * those that arrive, in order. Sums come last. All workers call it together. */
void stack_records_exchange(struct live_heap *job, stack_records_t *records, unsigned receivers);

#endif
