/* Claims threads' stacks, and the program's thread-local variables. */
#include "config.h"

#include <inttypes.h>

#include "analysis/resident/areas.h"

/* What glibc keeps above a thread's handle on x86-64, give or take 64 bytes between releases. */
#define DESCRIPTOR_BYTES 2368

static bool is_first(const struct areas *areas, const struct page_thread *thread)
{
    return thread->tid == (uint64_t)areas->sampled->process->info.pid;
}

static struct area area_of_stack(struct areas *areas, const struct page_thread *thread)
{
    struct area area = {{thread->stack_start, thread->stack_end}, .identity = 0};

    if (!areas->owners->names_threads) {
        area.item =
            item_named(RESIDENT_STACKS, is_first(areas, thread) ? "main threads" : "other threads");
        return area;
    }
    bool has_name = thread->name && *thread->name;
    area.item = item_named(RESIDENT_STACKS,
                           is_first(areas, thread)
                               ? "main thread"
                               : areas_text(areas, "thread %" PRIu64 "%s%s%s", thread->tid,
                                            has_name ? " (" : "", has_name ? thread->name : "",
                                            has_name ? ")" : ""));
    area.item.tid = thread->tid;
    return area;
}

/* The first thread's stack also has the arguments and the environment. A child that another thread
 * has forked keeps it, unused. */
void areas_claim_stacks(struct areas *areas)
{
    const struct page_sample *sample = &areas->sampled->sample;

    VEC_FOR_EACH (thread, &sample->threads)
        areas_claim(areas, area_of_stack(areas, &thread));
    VEC_FOR_EACH (mapping, &sample->mappings)
        if (mapping.kind == PAGES_IN_STACK)
            areas_claim(areas, area_of_stack(areas, &(struct page_thread){
                                                        (uint64_t)areas->sampled->process->info.pid,
                                                        mapping.start, .stack_end = mapping.end}));
}

/* A thread that has recorded nothing has left no handle, but that lies at the top of its stack. */
static uint64_t handle_of(const struct areas *areas, const struct page_thread *thread)
{
    const struct process *process = areas->sampled->process;

    for (size_t i = process->threads.count; i-- > 0;)
        if (process->threads.items[i]->info.tid == thread->tid)
            return process->threads.items[i]->info.handle;
    return is_first(areas, thread) ? 0
                                   : thread->stack_end - MIN(thread->stack_end, DESCRIPTOR_BYTES);
}

void areas_claim_thread_variable(struct areas *areas, struct area area, uint64_t below_handle)
{
    uint64_t size = MIN(area.extent.end, below_handle);

    VEC_FOR_EACH (thread, &areas->sampled->sample.threads) {
        uint64_t handle = handle_of(areas, &thread);

        if (handle < below_handle)
            continue;
        area.extent = (struct extent){handle - below_handle, handle - below_handle + size};
        areas_claim(areas, area);
    }
}

/* The C library keeps such a stack for the next thread, above a guard that nothing may touch. */
static void claim_stack_under(struct areas *areas, uint64_t handle)
{
    const struct page_sample *sample = &areas->sampled->sample;
    const struct page_mapping *home = page_sample_mapping_at(sample, handle);
    const struct page_mapping *guard =
        home && home->start ? page_sample_mapping_at(sample, home->start - 1) : NULL;

    if (!guard || !mapping_is_private_memory(home) || !mapping_is_private_memory(guard) ||
        guard->flags & PAGES_READABLE)
        return;
    struct extent extent = {home->start, end_of(handle | (sample->page_size - 1), 1)};
    if (!areas_have_block(areas, extent))
        areas_claim(areas, (struct area){extent, .item = item_named(RESIDENT_STACKS,
                                                                    "threads that have ended")});
}

/* A forked child has the stacks of all its parent's threads. */
void areas_claim_old_stacks(struct areas *areas)
{
    for (const struct process *process = areas->sampled->process; process;
         process = (const struct process *)process->info.parent)
        VEC_FOR_EACH (thread, &process->threads)
            if (thread->info.tid != (uint64_t)process->info.pid)
                claim_stack_under(areas, thread->info.handle);
}
