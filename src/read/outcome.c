/* Reads outcome chunks. */
#include "config.h"

#include "base/counter.h"
#include "read/memory_outcome.h"

bool outcome_load_chunk(struct process *process, const uint8_t *payload, size_t size)
{
    struct outcome *outcome = &process->outcome;
    const uint8_t *end = payload + size;
    uint64_t cause = 0;

    for (struct meta_item item; meta_next(&payload, end, &item);)
        if (item.tag == OUTCOME_UNSEEN_CAUSE) {
            cause = item.number;
        } else if (item.tag == OUTCOME_UNSEEN_SUBJECT) {
            const char *subject =
                trace_set_intern(process->input, item.data, MIN(item.size, UNSEEN_SUBJECT_MAX));

            if (!subject || !vec_push(&outcome->unseen, ((struct unseen){cause, subject})))
                return false;
        } else if (item.tag == OUTCOME_SIGNAL) {
            outcome->signal = item.number;
        } else if (item.tag == OUTCOME_END_TIME) {
            outcome->end_time = (int64_t)item.number;
        } else if (item.tag == OUTCOME_ALIVE_TIME) {
            outcome->alive_time = MAX(outcome->alive_time, (int64_t)item.number);
        } else if (item.tag == OUTCOME_PEAK_RESIDENT) {
            outcome->peak_resident = MAX(outcome->peak_resident, item.number);
        } else if (!memory_load_outcome(process, &item)) {
            return false;
        }
    return true;
}

bool outcome_add(struct process *process, const uint8_t *payload, size_t size)
{
    uint8_t *chunk = trace_set_alloc(process->input, CHUNK_HEAD_SIZE + size + VARINT_MAX);

    if (!chunk)
        return false;
    memcpy(chunk + CHUNK_HEAD_SIZE, payload, size);
    chunk_wrap(chunk, CHUNK_OUTCOME, size);
    return vec_push(&process->additions, chunk) &&
           outcome_load_chunk(process, chunk + CHUNK_HEAD_SIZE, size);
}

bool outcome_add_unseen(struct process *process, enum unseen_cause cause, const char *subject)
{
    uint8_t items[UNSEEN_ITEMS_MAX];

    return outcome_add(process, items, (size_t)(outcome_put_unseen(items, cause, subject) - items));
}

bool outcome_add_alive(struct process *process, int64_t time)
{
    uint8_t item[META_OVERHEAD];

    return outcome_add(process, item,
                       (size_t)(meta_put_number(item, OUTCOME_ALIVE_TIME, (uint64_t)time) - item));
}

/* Another node shares only the wall clock with this one. */
bool outcome_add_present(struct process *process)
{
    if (process->boot && process->boot == counter_boot())
        return outcome_add_alive(process, clock_now());
    int64_t age = time_between(process->start_wall, clock_read(CLOCK_REALTIME));
    return process->start_wall <= 0 ||
           outcome_add_alive(process, (int64_t)((uint64_t)process->start + (uint64_t)age));
}
