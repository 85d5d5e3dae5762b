/* Feeds a process's events to its heap. */
#include "config.h"

#include "analysis/heap/process_replay.h"

#include "analysis/heap/plain_events.h"
#include "analysis/heap/summary_replay.h"
#include "base/pipeline.h"

#define SMALL_BATCH 256
#define BATCH_IN_CACHE 1024
#define LARGE_BATCH 8192 /* to pass between threads */
#define EVENTS_PER_WHOLE 8
#define EVENTS_WORTH_A_THREAD 100000
#define RUN_PER_RESUMED 256 /* one that goes on from a copy has only a small part to read */
#define FEW_STREAMS 8

/* The thread that decodes has the context, the replay's `events`, and the slots that it fills. */
struct read_ahead {
    struct pipeline pipeline;
    struct read_context context;
    struct heap_events *events;
    int64_t last;
    uint64_t steps_left;
    size_t batch_size;

    const struct heap_batch *batch; /* that is being entered */
    size_t entered;
    struct slot {
        struct heap_batch batch;
        struct heap_event events[LARGE_BATCH];
        uint64_t old_addresses[LARGE_BATCH];
        struct whole_event wholes[LARGE_BATCH / EVENTS_PER_WHOLE];
    } slots[PIPELINE_SLOTS];
};

static void see_mark(struct process_replay *replay, const litl_event_t *event)
{
    const struct moment *mark = replay->mark;

    if (!process_heap_takes_mark(replay->heap, event->time))
        return;
    if (replay->counts_marks)
        replay->heap->has_failed |= !mark_counts_add(&replay->marks, event);
    if (mark && moment_matches(mark, event) &&
        (++replay->mark_count == mark->occurrence || mark->occurrence == MOMENT_LAST)) {
        replay->mark_step = replay->heap->step;
        replay->mark_time = event->time;
    }
}

static void enter(struct process_replay *replay, const struct heap_batch *batch, size_t at,
                  size_t end)
{
    struct process_heap *heap = replay->heap;
    litl_event_t room = {0};

    while (at < end && (at = plain_events_enter(heap, batch, at, end)) < end) {
        const litl_event_t *event = heap_batch_event(batch, at++, heap->process, &room);

        process_heap_enter(heap, event);
        if (event_is_mark(event))
            see_mark(replay, event);
    }
}

/* These two give whether an event is left, and then set `next` to its time. */
static bool run_in_turns(struct process_replay *replay, int64_t until, uint64_t until_step)
{
    struct heap_event events[SMALL_BATCH];
    uint64_t old_addresses[SMALL_BATCH];
    struct whole_event wholes[2 * SMALL_BATCH / EVENTS_PER_WHOLE];
    struct heap_batch batch = {events, old_addresses, wholes, SMALL_BATCH,
                               .whole_capacity = COUNT_OF(wholes)};

    do {
        heap_events_read(&replay->events, &batch, until,
                         until_step - MIN(replay->heap->step, until_step));
        enter(replay, &batch, 0, batch.count);
    } while (batch.has_more && batch.next <= until && replay->heap->step < until_step);
    replay->next = batch.next;
    return batch.has_more;
}

static bool run_behind(struct process_replay *replay, int64_t until, uint64_t until_step)
{
    struct read_ahead *ahead = replay->ahead;
    struct process_heap *heap = replay->heap;

    for (;;) {
        const struct heap_batch *batch = ahead->batch;

        if (batch) {
            size_t at = ahead->entered;
            size_t end =
                at + (size_t)MIN(batch->count - at, until_step - MIN(heap->step, until_step));

            if (end > at && batch->events[end - 1].time > until)
                for (end = at; batch->events[end].time <= until;)
                    end++;
            enter(replay, batch, at, ahead->entered = end);
            replay->next = end < batch->count ? batch->events[end].time : batch->next;
            if (end < batch->count || !batch->has_more || batch->next > until ||
                heap->step >= until_step)
                return end < batch->count || batch->has_more;
        }
        int slot = pipeline_next(&ahead->pipeline);
        if (slot < 0) {
            heap->has_failed = true;
            return false;
        }
        ahead->batch = &ahead->slots[slot].batch;
        ahead->entered = 0;
    }
}

static int fill_slot(void *context, unsigned number, struct report *report)
{
    struct read_ahead *ahead = context;
    struct slot *slot = &ahead->slots[number];
    struct heap_batch batch = {slot->events, slot->old_addresses, slot->wholes, ahead->batch_size,
                               .whole_capacity = COUNT_OF(slot->wholes)};

    ahead->context.report = report;
    heap_events_read(ahead->events, &batch, ahead->last, ahead->steps_left);
    ahead->steps_left -= batch.count;
    slot->batch = batch;
    return batch.has_more && batch.next <= ahead->last && ahead->steps_left;
}

/* Every thread and every earlier event, since any of them may free a block that counts. */
static bool start(struct process_replay *replay, struct read_context *context)
{
    struct process_heap *heap = replay->heap;
    const struct process *process = heap->process;
    struct read_ahead *ahead = NULL;

    replay->has_started = true;
    if (process->kept.is_summary)
        return true;
    if (replay->reads_ahead &&
        process->event_count / (replay->has_first ? RUN_PER_RESUMED : 1) >= EVENTS_WORTH_A_THREAD) {
        if (!(ahead = replay->ahead = calloc(1, sizeof *ahead)))
            return false;
        ahead->pipeline = (struct pipeline){fill_slot, ahead, .report = context->report};
        ahead->context.report = context->report;
        ahead->context.has_few_streams = process->input->stream_count <= FEW_STREAMS;
        ahead->context.held = context->held;
        ahead->batch_size = BATCH_IN_CACHE;
        ahead->events = &replay->events;
        ahead->last = replay->last;
        ahead->steps_left = replay->last_step - heap->step;
    }
    if (ahead)
        pipeline_start(&ahead->pipeline, 1);
    return heap_events_open(&replay->events, process, heap->name,
                            replay->has_first ? replay->first : INT64_MIN,
                            ahead ? &ahead->context : context);
}

static void stop(struct process_replay *replay)
{
    if (replay->ahead)
        pipeline_stop(&replay->ahead->pipeline);
    heap_events_close(&replay->events);
    if (replay->ahead)
        read_context_free(&replay->ahead->context);
    free(replay->ahead);
    replay->ahead = NULL;
    free(replay->points);
    replay->points = NULL;
}

void process_replay_run(struct process_replay *replay, struct read_context *context)
{
    struct process_heap *heap = replay->heap;

    if (replay->is_read)
        return;
    if (!replay->has_started && !start(replay, context))
        heap->has_failed = true;
    bool has_more = !heap->has_failed &&
                    (heap->process->kept.is_summary ? summary_replay_run
                     : replay->ahead                ? run_behind
                                     : run_in_turns)(replay, MIN(replay->until, replay->last),
                                                     MIN(replay->until_step, replay->last_step));

    replay->is_read = !has_more || replay->next > replay->last || heap->step == replay->last_step;
    if (!replay->is_read)
        return;
    replay->next = heap->end;
    if (heap->changes.count) /* a damaged file may have events after its end */
        replay->next =
            MAX(replay->next, change_log_entry(&heap->changes, heap->changes.count - 1)->time);
    stop(replay);
    process_heap_end_events(heap);
}

void process_replay_set_thread(struct process_replay *replay, bool has_thread)
{
    struct read_ahead *ahead = replay->ahead;

    if (!ahead)
        return;
    pipeline_end_thread(&ahead->pipeline);
    ahead->batch_size = has_thread ? LARGE_BATCH : BATCH_IN_CACHE;
    if (has_thread)
        pipeline_start_thread(&ahead->pipeline);
}

void process_replay_close(struct process_replay *replay)
{
    stop(replay);
    mark_counts_free(&replay->marks);
}
