/* Reads outcome chunks. */
#include "config.h"

#include "read/trace_set.h"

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
        } else if (item.tag == OUTCOME_PEAK_RESIDENT) {
            outcome->peak_resident = MAX(outcome->peak_resident, item.number);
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
