/* Enters events in a live heap. */
#include "config.h"

#include "analysis/heap/live_heap.h"

#include <math.h>

#include "analysis/heap/mappings.h"
#include "analysis/heap/reorder.h"

/* The count is rounded by a hash of the block: without bias, and the same way when it is freed. */
static __attribute__((noinline)) struct amount estimate(const struct process_heap *process_heap,
                                                        const struct block *block)
{
    double weight = -1 / expm1(-(double)block->size / (double)process_heap->sample_interval);
    double dither = (double)((block->address ^ (uint64_t)block->time) * 0x9e3779b97f4a7c15u >> 40);

    return (struct amount){(uint64_t)MIN(weight + dither / (1 << 24), 1e18),
                           (uint64_t)MIN(weight * (double)block->size + 0.5, 1e18)};
}

ALWAYS_INLINE struct amount weigh(const struct process_heap *process_heap,
                                  const struct block *block)
{
    return likely(!process_heap->sample_interval) || !block->size ? (struct amount){1, block->size}
                                                                  : estimate(process_heap, block);
}

struct amount live_heap_weigh(const struct process_heap *process_heap, const struct block *block)
{
    return weigh(process_heap, block);
}

ALWAYS_INLINE void remember(struct remembered *remembered, const struct level *level,
                            const struct stack_total *stack_total)
{
    if (remembered->step != level->peak_step)
        *remembered = (struct remembered){level->peak_step, stack_total->live};
}

/* Adds a block to the live figures, or with a sign of -1 takes it out. */
ALWAYS_INLINE struct amount post(struct live_heap *live_heap, struct process_heap *process_heap,
                                 const struct block *block, uint64_t sign)
{
    struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
    struct amount amount = weigh(process_heap, block);
    struct amount change = {sign * amount.blocks, sign * amount.bytes};

    remember(&stack_total->at_peak, &live_heap->level, stack_total);
    remember(&stack_total->at_own_peak, &process_heap->member->level, stack_total);
    amount_add(&stack_total->live, change);
    amount_add(&process_heap->live, change);
    process_heap->usable += change.bytes + change.blocks * block->slack;
    if (likely(!process_heap->is_gone)) {
        live_heap->level.bytes += change.bytes;
        process_heap->member->level.bytes += change.bytes;
    }
    return amount;
}

ALWAYS_INLINE void note_peak(struct level *level, uint64_t step, int64_t time)
{
    if (level->bytes > level->peak)
        *level = (struct level){level->bytes, level->bytes, step, time};
}

ALWAYS_INLINE uint32_t thread_of(const litl_event_t *event)
{
    return ((const struct thread *)event->thread)->number & BLOCK_THREAD_MASK;
}

/* Stacks are numbered closely, so most fit in an array. One that is far out must not stretch it. */
static __attribute__((noinline)) uint32_t find_stack_total(struct live_heap *live_heap,
                                                           struct process_heap *process_heap,
                                                           const litl_event_t *event)
{
    uint64_t kind = (uintptr_t)event->type_name * 2 + event->flags;
    uint64_t key = event->stack + kind * 0x9e3779b97f4a7c15u;
    uintptr_t number = (uintptr_t)table_get(&process_heap->stack_totals, key);
    bool is_new = !number;

    if (is_new) {
        must((number = live_heap->stack_totals.count) < UINT32_MAX);
        must_push(
            &live_heap->stack_totals,
            (struct stack_total){
                .process_heap = (uint32_t)(process_heap - live_heap->process_heaps),
                .origin = {process_heap->process, event->type_name, event->stack, event->flags}});
        process_heap->stack_total_count++;
    }
    if (!kind && event->stack / 32 < process_heap->stack_total_count + 8) {
        while (process_heap->by_stack.count <= event->stack)
            must_push(&process_heap->by_stack, 0);
        process_heap->by_stack.items[event->stack] = (uint32_t)number;
    } else if (is_new) {
        must(table_put(&process_heap->stack_totals, key, (void *)number));
    }
    return (uint32_t)number;
}

ALWAYS_INLINE uint32_t stack_total_for(struct live_heap *live_heap,
                                       struct process_heap *process_heap, const litl_event_t *event)
{
    if (unlikely(live_heap->picks_threads) && event->thread != live_heap->thread) {
        live_heap->thread = event->thread;
        live_heap->wants_thread = filter_wants_thread(live_heap->filter, (void *)event->thread);
    }
    if (unlikely(!live_heap->wants_thread || event->time < live_heap->from))
        return 0;
    if (likely(!event->type_name && !event->flags && event->stack < process_heap->by_stack.count &&
               process_heap->by_stack.items[event->stack]))
        return process_heap->by_stack.items[event->stack];
    return find_stack_total(live_heap, process_heap, event);
}

ALWAYS_INLINE uint64_t *freed_lately(struct live_heap *live_heap, uint64_t key)
{
    return &live_heap->freed_lately[(key >> 4 ^ key >> 17) % FREED_LATELY];
}

ALWAYS_INLINE uint64_t freed_key(const struct process_heap *process_heap, uint64_t address)
{
    return address ^ process_heap->salt;
}

/* `is_freed` is false if nobody was seen to free it. */
ALWAYS_INLINE void release(struct live_heap *live_heap, struct process_heap *process_heap,
                           uint32_t *link, const litl_event_t *event, bool is_freed)
{
    const struct block *block = blocks_at(&process_heap->blocks, link);

    if (unlikely(live_heap->watch))
        live_heap->watch(live_heap->watcher, process_heap, block, false, event);
    if (likely(block->stack_total)) {
        struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
        struct amount amount = post(live_heap, process_heap, block, UINT64_MAX);
        uint64_t life = (uint64_t)event->time - (uint64_t)block->time;

        *(is_freed ? &process_heap->member->counts.frees : &process_heap->member->counts.missed) +=
            amount.blocks;
        live_heap->lifetimes[class_of(life)] += is_freed ? amount.blocks : 0;
        if (event->kind == LITL_KIND_FREE && life <= live_heap->short_life)
            amount_add(&stack_total->short_lived, amount);
        if (unlikely(block->thread != thread_of(event)) && is_freed)
            amount_add(&stack_total->freed_elsewhere, amount);
    }
    *freed_lately(live_heap, freed_key(process_heap, block->address)) =
        freed_key(process_heap, block->address);
    blocks_remove(&process_heap->blocks, link);
}

static bool is_wanted(const struct live_heap *live_heap, const litl_event_t *event)
{
    return event->time >= live_heap->from &&
           filter_wants_thread(live_heap->filter, (void *)event->thread);
}

void live_heap_count_stray_free(struct live_heap *live_heap, struct process_heap *process_heap,
                                uint64_t address, const litl_event_t *event)
{
    struct counts *counts = &process_heap->member->counts;
    uint64_t key = freed_key(process_heap, address);
    bool is_repeated =
        !live_heap->is_mappings && *freed_lately(live_heap, key) == key &&
        !(process_heap->has_threads && process_heap->clock_order == CLOCK_CANNOT_ORDER);
    uint64_t *count = NULL;

    *freed_lately(live_heap, key) = key;
    if (is_wanted(live_heap, event)) {
        count = process_heap->process->has_parent && !is_repeated ? &counts->inherited
                                                                  : &counts->unmatched;
        ++*count;
        counts->repeated += is_repeated;
        if (is_repeated && !live_heap->first_repeated)
            live_heap->first_repeated = address;
    }
    if (!live_heap->is_mappings)
        reorder_note_stray_free(process_heap, address, event, count, is_repeated);
}

static __attribute__((noinline, cold)) void release_unfreed(struct live_heap *live_heap,
                                                            struct process_heap *process_heap,
                                                            uint32_t *link,
                                                            const litl_event_t *event)
{
    uint64_t before = process_heap->member->counts.missed;

    release(live_heap, process_heap, link, event, false);
    if (!live_heap->is_mappings)
        reorder_note_missed_free(process_heap, event, process_heap->member->counts.missed - before);
}

ALWAYS_INLINE void allocate(struct live_heap *live_heap, struct process_heap *process_heap,
                            const litl_event_t *event, struct block **added)
{
    uint64_t slack = event->usable_size - MIN(event->size, event->usable_size);
    uint32_t *link = blocks_prepare(&process_heap->blocks, event->address);

    if (unlikely(*link))
        release_unfreed(live_heap, process_heap, link, event);
    uint32_t stack_total = stack_total_for(live_heap, process_heap, event);
    struct block *block = *added = blocks_add(&process_heap->blocks, link, event->address);
    block->size = event->size;
    block->time = event->time;
    block->stack_total = stack_total;
    block->slack = (uint32_t)MIN(slack, UINT32_MAX);
    block->thread = thread_of(event);
    block->growths = 0;
    if (likely(!block_stands_alone(live_heap, block))) {
        touched_add(&process_heap->touched, block->address >> PAGE_BITS,
                    end_of(block->address, block->size - (block->size > 0)) >> PAGE_BITS);
        process_heap->lowest = MIN(process_heap->lowest, block->address);
    }
    if (likely(stack_total)) {
        struct amount amount = post(live_heap, process_heap, block, 1);

        amount_add(&live_heap->stack_totals.items[stack_total].allocated, amount);
        amount_add(&process_heap->member->counts.allocated, amount);
        amount_add(&live_heap->sizes[class_of(block->size)], amount);
        note_peak(&live_heap->level, live_heap->step, event->time);
        note_peak(&process_heap->member->level, live_heap->step, event->time);
        live_heap->highest = MAX(live_heap->highest, live_heap->level.bytes);
    }
    if (unlikely(live_heap->watch))
        live_heap->watch(live_heap->watcher, process_heap, block, true, event);
}

ALWAYS_INLINE void free_at(struct live_heap *live_heap, struct process_heap *process_heap,
                           uint64_t address, const litl_event_t *event, struct block *was)
{
    uint32_t *link =
        process_heap->blocks.count ? blocks_link(&process_heap->blocks, address) : NULL;

    if (likely(link && *link)) {
        *was = *blocks_at(&process_heap->blocks, link);
        release(live_heap, process_heap, link, event, true);
    } else if (address) {
        live_heap_count_stray_free(live_heap, process_heap, address, event);
    }
}

static void note_growth(struct live_heap *live_heap, const struct process_heap *process_heap,
                        struct block *block, const struct block *old)
{
    struct stack_total *stack_total = &live_heap->stack_totals.items[block->stack_total];
    uint64_t count = weigh(process_heap, block).blocks;

    block->growths = MIN(old->growths + 1u, BLOCK_GROWTHS_MAX);
    stack_total->longest_growth = MAX(stack_total->longest_growth, (uint32_t)block->growths);
    amount_add(&stack_total->grown,
               (struct amount){count, block->address == old->address ? 0 : count * old->size});
}

static void add_failure(struct failure *failure, const litl_event_t *event)
{
    if (!failure->count++)
        failure->first_time = event->time;
    failure->largest = MAX(failure->largest, event->size);
}

void live_heap_count_failure(struct live_heap *live_heap, struct process_heap *process_heap,
                             const litl_event_t *event)
{
    uint64_t key = (uint64_t)(process_heap - live_heap->process_heaps) << 32 | event->stack;
    uintptr_t number = (uintptr_t)table_get(&live_heap->failure_numbers, key);

    if (!is_wanted(live_heap, event))
        return;
    if (!number) {
        must_push(
            &live_heap->failures,
            (struct failure){.origin = {process_heap->process, event->type_name, event->stack, 0}});
        must(table_put(&live_heap->failure_numbers, key,
                       (void *)(number = live_heap->failures.count)));
    }
    add_failure(&live_heap->failures.items[number - 1], event);
    process_heap->member->counts.failed++;
}

static __attribute__((noinline)) void enter_rare(struct live_heap *live_heap,
                                                 struct process_heap *process_heap,
                                                 const litl_event_t *event)
{
    struct extent range = {event->address, end_of(event->address, event->size)};
    struct block old = {0}, *block;

    if (event->kind == LITL_KIND_REGION_ADD) {
        range_set_add(&process_heap->regions, range);
    } else if (event->kind == LITL_KIND_REGION_REMOVE) {
        range_set_cut(&process_heap->regions, range, NULL, NULL);
    } else if (event->kind == LITL_KIND_FREE_ALL) {
        for (size_t i = 0; i < process_heap->blocks.slots.count; i++)
            if (process_heap->blocks.slots.items[i].address)
                live_heap_release(live_heap, process_heap, &process_heap->blocks.slots.items[i],
                                  event);
        blocks_free(&process_heap->blocks);
    } else if (event->kind == LITL_KIND_FREE) {
        if (!reorder_takes_free(process_heap, event->address, event))
            free_at(live_heap, process_heap, event->address, event, &old);
    } else if (!event->address && (event->size || !event->old_address)) {
        if (event->size)
            live_heap_count_failure(live_heap, process_heap, event);
    } else {
        if (!process_heap->open_mismatches ||
            !reorder_takes_free(process_heap, event->old_address, event))
            free_at(live_heap, process_heap, event->old_address, event, &old);
        if (!event->address)
            return;
        allocate(live_heap, process_heap, event, &block);
        if (old.address && block->size > old.size)
            note_growth(live_heap, process_heap, block, &old);
        if (process_heap->open_mismatches &&
            reorder_takes_allocation(live_heap, process_heap, event))
            live_heap_release(live_heap, process_heap, block, event);
    }
}

void live_heap_allocate(struct live_heap *live_heap, struct process_heap *process_heap,
                        const litl_event_t *event)
{
    struct block *block;

    allocate(live_heap, process_heap, event, &block);
}

void live_heap_release(struct live_heap *live_heap, struct process_heap *process_heap,
                       struct block *block, const litl_event_t *event)
{
    release(live_heap, process_heap, blocks_link(&process_heap->blocks, block->address), event,
            true);
}

void live_heap_post(struct live_heap *live_heap, struct process_heap *process_heap,
                    const struct block *block, uint64_t sign)
{
    post(live_heap, process_heap, block, sign);
}

static void enter_other(struct live_heap *live_heap, struct process_heap *process_heap,
                        const litl_event_t *event)
{
    enum role role = role_of(event->name);

    if (role == ROLE_RESIDENT && !process_heap->is_gone) {
        live_heap->resident += event->values->u - process_heap->resident;
        live_heap->peak_resident = MAX(live_heap->peak_resident, live_heap->resident);
        process_heap->resident = event->values->u;
        process_heap->highest_resident =
            MAX(process_heap->highest_resident, process_heap->resident);
    } else if (role == ROLE_PAUSED || role == ROLE_RESUMED) {
        process_heap->was_paused = true;
    }
}

/* For a heap event that the fast path does not know. True if that is to take it after all. */
static __attribute__((noinline)) bool enter_unexpected(struct live_heap *live_heap,
                                                       struct process_heap *process_heap,
                                                       const litl_event_t *event)
{
    if (role_of(event->name) == ROLE_MAPPING_HEAP) {
        live_heap->heap_events += live_heap->is_mappings;
        if (!live_heap->is_mappings && event->kind < LITL_KIND_FREE && !event->address &&
            event->size && is_wanted(live_heap, event))
            add_failure(&live_heap->failed_mappings, event);
        mappings_enter(live_heap, process_heap, event);
        return false;
    }
    if (!role_names_equal(event->name, live_heap->heap))
        return false;
    if (!process_heap->open_mismatches) {
        process_heap->heap_name = event->name;
        return true;
    }
    live_heap->heap_events++;
    enter_rare(live_heap, process_heap, event);
    return false;
}

void live_heap_pass(struct live_heap *live_heap, int64_t time)
{
    for (; live_heap->gone_count < live_heap->by_end.count; live_heap->gone_count++) {
        struct process_heap *process_heap = live_heap->by_end.items[live_heap->gone_count];

        if ((live_heap->next_end = process_heap->end) >= time)
            return;
        if (process_heap->is_frozen)
            continue;
        process_heap->is_gone = true;
        process_heap->gone_step = live_heap->step;
        process_heap->member->level.bytes -= process_heap->live.bytes;
        live_heap->level.bytes -= process_heap->live.bytes;
        live_heap->resident -= process_heap->resident;
        live_heap->mapped -= process_heap->mappings.bytes;
    }
    live_heap->next_end = INT64_MAX;
}

void live_heap_enter(struct live_heap *live_heap, const litl_event_t *event)
{
    struct process_heap *process_heap = live_heap->latest;
    struct block old, *block;

    /* A branch, so that the search for the block need not wait for four loads in a row. */
    if (unlikely(process_heap->process != ((const struct thread *)event->thread)->process))
        process_heap = live_heap->latest = live_heap_of_process(live_heap, event);
    if (unlikely(event->time > live_heap->next_end))
        live_heap_pass(live_heap, event->time);
    live_heap->step++;
    if (unlikely(process_heap->is_frozen))
        return;
    if (unlikely(event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE_ALL)) {
        enter_other(live_heap, process_heap, event);
        return;
    }
    if (unlikely(event->name != process_heap->heap_name) &&
        !enter_unexpected(live_heap, process_heap, event))
        return;
    live_heap->heap_events++;
    if (event->kind == LITL_KIND_FREE)
        free_at(live_heap, process_heap, event->address, event, &old);
    else if (likely(event->kind == LITL_KIND_ALLOC && event->address))
        allocate(live_heap, process_heap, event, &block);
    else
        enter_rare(live_heap, process_heap, event);
}
