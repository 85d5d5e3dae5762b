/* A fold's scan for a summary, which counts every event and keeps its own spans. */
#include "config.h"

#include "record/fold_thread.h"
#include "record/summary_state.h"

#define BATCH 128

static bool is_shared(const struct carry_event *event)
{
    const struct definition *definition = define_get(event->code);
    enum role role = definition ? definition->key.role : ROLE_NONE;

    return role >= ROLE_RESIDENT && role <= ROLE_RESUMED;
}

/* LiTL's events are only counted. */
static bool take_coded(const uint8_t *record, struct carry_event *event)
{
    *event = (struct carry_event){.code = load_host32(record + RECORD_CODE),
                                  .type = record[RECORD_TYPE] & ~RECORD_UNCONFIRMED};
    return event->type <= RECORD_PACKED;
}

/* A carry takes the briefs of mappings one by one. */
ALWAYS_INLINE bool queue_brief(struct fold_thread *thread, const struct carry_event *event)
{
    const uint64_t *words = event->words;
    bool is_free = event->type == RECORD_FREE && event->word_count == 1;
    struct queue_part *part = thread->queue.last;

    if (!is_free && (event->type != RECORD_ALLOC || event->word_count != HEAP_STACK + 1 ||
                     words[HEAP_SIZE] >= CARRY_BRIEF_LIMIT))
        return false;
    if (unlikely(!words[HEAP_ADDRESS]))
        return false;
    if (likely(part && part->count < part->capacity) || (part = queue_reserve(thread, 1))) {
        part->items[part->count++] =
            (struct carry_brief){event->time,
                                 words[HEAP_ADDRESS],
                                 is_free ? CARRY_BRIEF_FREE : (uint32_t)words[HEAP_SIZE],
                                 is_free ? STACK_NONE : (uint32_t)words[HEAP_STACK],
                                 event->code,
                                 event->thread->number};
        thread->queue.count++;
    }
    return true;
}

uint32_t summary_scan_run(struct fold_thread *thread, struct record_run *run)
{
    struct summary *summary = thread->fold->trace->summary;
    uint64_t times[BATCH], words[RECORD_MAX_WORDS];
    uint32_t total = 0;

    for (size_t count = BATCH; count == BATCH; total += (uint32_t)count) {
        const uint8_t *record = run->at;
        struct carry_event event;
        size_t size;

        for (count = 0; count < BATCH && (size = run_record_size(run->at, run->end));
             run->at += size)
            times[count++] = record_time(run->at);
        if (run->scale && count)
            scale_convert(run->scale, times, count);
        for (size_t i = 0; i < count; i++, record += run_record_size(record, run->end)) {
            thread->latest = MAX(thread->latest, (int64_t)times[i]);
            if (unlikely(!record_to_event(record, words, &event)) && !take_coded(record, &event))
                continue;
            event.time = (int64_t)times[i];
            event.thread = thread->carried;
            summary_take_event(summary, &event);
            if (event.type >= RECORD_ALLOC ? !queue_brief(thread, &event)
                                           : event.type == RECORD_NAMED && event.word_count < 2 &&
                                                 unlikely(is_shared(&event)))
                queue_event(thread, &event, NULL);
        }
    }
    return total;
}
