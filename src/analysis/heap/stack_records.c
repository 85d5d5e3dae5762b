/* Makes records of stacks, and passes them among workers. */
#include "config.h"

#include "analysis/heap/stack_records.h"

#include "read/stack_hash.h"

uint64_t stack_record_hash(struct live_heap *job, struct table *known, const struct origin *origin)
{
    uint64_t hash = origin->flags * 2 + (origin->process->info.rank >= 0);

    job->has_failed |= !stack_hash(known, origin->process, origin->stack, &hash);
    return origin->type ? hash_string(hash, origin->type) : hash;
}

struct stack_record stack_record_new(const struct origin *origin, uint64_t hash, int64_t time,
                                     size_t number)
{
    return (struct stack_record){hash,
                                 time,
                                 (uint32_t)origin->process->index,
                                 (uint32_t)number,
                                 origin->stack,
                                 origin->flags,
                                 .type = origin->type,
                                 .type_size = origin->type ? strlen(origin->type) + 1 : 0};
}

static int compare_records(const void *a, const void *b)
{
    const struct stack_record *first = a, *second = b;
    int order = COMPARE(first->flags & ORIGIN_IS_SUM, second->flags & ORIGIN_IS_SUM);

    order = order ? order : COMPARE(first->time, second->time);
    order = order ? order : COMPARE(first->process, second->process);
    return order ? order : COMPARE(first->number, second->number);
}

void stack_records_exchange(struct live_heap *job, stack_records_t *records, unsigned receivers)
{
    struct workers *workers = job->input->workers;
    struct stack_record record;

    for (const struct stack_record *at = records->items; records->count; records->count--, at++) {
        packet_put(&workers->to[(at->hash >> 16) % receivers], at, sizeof *at);
        packet_put(&workers->to[(at->hash >> 16) % receivers], at->type, (size_t)at->type_size);
    }
    if (!live_heap_exchange(job))
        return;
    for (struct packet *from = workers->from; from < workers->from + workers->count; from++)
        while (!job->has_failed && packet_take(from, &record, sizeof record)) {
            size_t size = (size_t)record.type_size;

            record.type =
                size ? trace_set_intern(job->input, packet_view(from, size), size - 1) : NULL;
            job->has_failed = (size && !record.type) || !vec_push(records, record);
        }
    vec_sort(records, compare_records);
}

struct origin stack_record_origin(const struct live_heap *job, const struct stack_record *record)
{
    return (struct origin){job->input->processes.items[record->process], record->type,
                           record->stack, record->flags};
}
