/* Replays a run up to its incident, and notes at each step what the processes and stacks hold. */
#include "config.h"

#include "analysis/heap/summary_replay.h"
#include "analysis/shortage/inquiry.h"

typedef VEC(uint32_t) places_t; /* of a process's stack totals among the samples, from 1 */

static bool was_alive(const struct process_heap *heap, int64_t time)
{
    const struct process *process = heap->process;

    if (process->has_start && process_event_time(process, (uint64_t)process->start) > time)
        return false;
    return heap->end >= time || (process_is_cut_off(process) && !heap->is_replaced);
}

static bool sample_stacks(struct inquiry *inquiry, const struct process_heap *heap,
                          places_t *places, size_t step)
{
    while (places->count < heap->stack_totals.count)
        if (!vec_push(places, 0))
            return false;
    for (size_t i = 1; i < heap->stack_totals.count; i++) {
        const struct stack_total *total = &heap->stack_totals.items[i];

        if (!total->live.bytes)
            continue;
        if (!places->items[i]) {
            if (inquiry->stacks.count == UINT32_MAX ||
                !vec_push(&inquiry->stacks, (struct stack_sample){(uint32_t)heap->process->index,
                                                                  .stack = total->origin.stack}))
                return false;
            places->items[i] = (uint32_t)inquiry->stacks.count;
        }
        inquiry->stacks.items[places->items[i] - 1].live.bytes[step] = total->live.bytes;
    }
    return true;
}

static void sample_step(struct inquiry *inquiry, places_t *places, size_t step)
{
    struct live_heap *job = &inquiry->replay.live_heap;

    replay_until(&inquiry->replay, inquiry_time_of_step(inquiry, step));
    for (size_t i = 0; i < inquiry->samples.count && !job->has_failed; i++) {
        struct process_sample *sample = &inquiry->samples.items[i];
        const struct process_heap *heap = &job->process_heaps[sample->index];

        sample->live = heap->live.bytes;
        sample->resident.bytes[step] = heap->resident;
        sample->allocated.bytes[step] =
            heap->live.bytes + (job->is_mappings ? 0 : heap->mappings.bytes);
        job->has_failed = !sample_stacks(inquiry, heap, &places[i], step);
    }
}

/* One that went on to finish has cleaned up, so its peak says more than its end. */
static void sample_summaries(struct inquiry *inquiry)
{
    struct live_heap *job = &inquiry->replay.live_heap;

    replay_until(&inquiry->replay, INT64_MAX);
    inquiry->replay.is_at_end = true;
    summary_replay_fill(&inquiry->replay);
    VEC_FOR_EACH (sample, &inquiry->samples) {
        const struct process_heap *heap = &job->process_heaps[sample.index];
        bool has_finished = heap->process->info.ending == LITL_ENDING_FINISHED;

        for (size_t i = 1; heap->process->kept.is_summary && i < heap->stack_totals.count; i++) {
            const struct stack_total *total = &heap->stack_totals.items[i];
            struct stack_sample stack = {(uint32_t)sample.index, .stack = total->origin.stack};

            for (size_t n = 0; n <= TREND_STEPS; n++)
                stack.live.bytes[n] = (has_finished ? total->at_own_peak.live : total->live).bytes;
            job->has_failed |= series_last(&stack.live) && !vec_push(&inquiry->stacks, stack);
        }
    }
}

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const struct process_sample *)a)->index,
                   ((const struct process_sample *)b)->index);
}

static void gather_samples(struct inquiry *inquiry)
{
    struct live_heap *job = &inquiry->replay.live_heap;
    struct workers *workers = job->input->workers;
    struct process_sample sample;

    if (workers->index)
        packet_put(workers->to, inquiry->samples.items, inquiry->samples.count * sizeof sample);
    for (unsigned i = live_heap_exchange(job) ? 1 : workers->count; i < workers->count; i++)
        while (packet_take(&workers->from[i], &sample, sizeof sample))
            job->has_failed |= !vec_push(&inquiry->samples, sample);
}

void inquiry_take_samples(struct inquiry *inquiry)
{
    struct live_heap *job = &inquiry->replay.live_heap;

    VEC_FOR_EACH (heap, &job->own)
        job->has_failed |=
            was_alive(heap, inquiry->stretch.incident) &&
            !vec_push(&inquiry->samples, (struct process_sample){.index = heap->process->index});
    places_t *places = array_alloc(inquiry->samples.count, sizeof *places);
    job->has_failed |= !places;
    for (size_t step = 0; places && step <= TREND_STEPS && !job->has_failed; step++)
        sample_step(inquiry, places, step);
    for (size_t i = 0; places && i < inquiry->samples.count; i++)
        free(places[i].items);
    free(places);
    if (job->is_summary && !job->has_failed)
        sample_summaries(inquiry);
    round_rest(&inquiry->replay.round);
    live_heap_drop_blocks(job);
    if (job->input->workers && !job->has_failed)
        gather_samples(inquiry);
    vec_sort(&inquiry->samples, compare_samples);
}

static int compare_stacks(const void *a, const void *b)
{
    const struct stack_sample *first = a, *second = b;

    return first->process != second->process ? COMPARE(first->process, second->process)
                                             : COMPARE(first->stack, second->stack);
}

static bool find_wanted(struct inquiry *inquiry, struct table *wanted)
{
    struct live_heap *job = &inquiry->replay.live_heap;
    struct workers *workers = job->input->workers;
    VEC(uint64_t) focus = {0};
    uint64_t index;

    VEC_FOR_EACH (member, &inquiry->members)
        job->has_failed |= member.is_in_focus && !vec_push(&focus, member.sample->index);
    if (workers && live_heap_tell_all(job, focus.items, focus.count * sizeof index))
        for (focus.count = 0; packet_take(workers->from, &index, sizeof index);)
            job->has_failed |= !vec_push(&focus, index);
    VEC_FOR_EACH (each, &focus)
        job->has_failed |= !table_put(wanted, each, inquiry);
    free(focus.items);
    return !job->has_failed;
}

void inquiry_gather_stacks(struct inquiry *inquiry)
{
    struct live_heap *job = &inquiry->replay.live_heap;
    struct workers *workers = job->input->workers;
    struct table wanted = {0};
    struct stack_sample stack;
    size_t count = 0;

    if (find_wanted(inquiry, &wanted))
        for (size_t i = 0; i < inquiry->stacks.count; i++)
            if (table_get(&wanted, inquiry->stacks.items[i].process))
                inquiry->stacks.items[count++] = inquiry->stacks.items[i];
    inquiry->stacks.count = count;
    table_free(&wanted, NULL);
    if (workers && workers->index)
        packet_put(workers->to, inquiry->stacks.items, count * sizeof stack);
    if (workers && live_heap_exchange(job))
        for (unsigned i = 1; i < workers->count; i++)
            while (!job->has_failed && packet_take(&workers->from[i], &stack, sizeof stack))
                job->has_failed =
                    !vec_push(&inquiry->stacks, stack) ||
                    (job->failure = trace_set_load(job->input->processes.items[stack.process]));
    vec_sort(&inquiry->stacks, compare_stacks);
}
