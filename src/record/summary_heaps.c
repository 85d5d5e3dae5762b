/* Adds up a summary's blocks by heap and stack, by the rules of a replay of the heap. */
#include "config.h"

#include "record/summary_state.h"

#define FIRST_SHIFT 10
#define FREED_LATELY 8192
#define GROWTHS_MAX 4095

void curve_advance(struct curve *curve, uint64_t offset)
{
    curve->shift = MAX(curve->shift, FIRST_SHIFT);
    for (; offset >> curve->shift >= TOTALS_POINTS_MAX; curve->shift++) {
        if (curve->last % 2 == 0)
            curve->highest[curve->last + 1] = curve->level;
        curve->last /= 2;
        for (size_t i = 0; i <= curve->last; i++)
            curve->highest[i] = MAX(curve->highest[2 * i], curve->highest[2 * i + 1]);
    }
    while (curve->last < offset >> curve->shift)
        curve->highest[++curve->last] = curve->level;
    curve->next = (uint64_t)(curve->last + 1) << curve->shift;
}

/* Call it before the level changes. */
ALWAYS_INLINE void curve_reach(struct summary *summary, struct curve *curve, int64_t time)
{
    if (unlikely(!summary->has_points)) {
        summary->has_points = true;
        summary->first_point = summary->last_point = time;
    }
    summary->last_point = MAX(summary->last_point, time);
    uint64_t offset = (uint64_t)summary->last_point - (uint64_t)summary->first_point;
    if (unlikely(offset >= curve->next))
        curve_advance(curve, offset);
}

ALWAYS_INLINE void curve_set(struct summary *summary, struct curve *curve, int64_t time,
                             uint64_t level)
{
    curve_reach(summary, curve, time);
    curve->level = level;
    curve->highest[curve->last] = MAX(curve->highest[curve->last], level);
}

/* This is 1 / (1 - exp(-size / interval)), for a library that cannot ask its program for libm. */
double summary_weight(uint64_t size, uint64_t interval)
{
    double x = (double)size / (double)interval, chance = 1;
    unsigned halvings = 0;

    if (x > 40)
        return 1;
    for (; x > 0x1p-6; halvings++)
        x /= 2;
    for (unsigned term = 9; term > 1; term--)
        chance = 1 - x / term * chance;
    for (chance *= x; halvings--;)
        chance *= 2 - chance;
    return 1 / chance;
}

/* The count is rounded by a hash of the block, as a reader does it. */
static struct block_sum estimate(const struct heap_sums *heap, const struct carry_block *block)
{
    double weight = summary_weight(block->size, heap->sample_interval);
    double dither = (double)((block->address ^ (uint64_t)block->time) * 0x9e3779b97f4a7c15u >> 40);

    return (struct block_sum){(uint64_t)MIN(weight + dither / (1 << 24), 1e18),
                              (uint64_t)MIN(weight * (double)block->size + 0.5, 1e18)};
}

ALWAYS_INLINE struct block_sum weigh(const struct heap_sums *heap, const struct carry_block *block)
{
    return likely(!heap->sample_interval) || !block->size ? (struct block_sum){1, block->size}
                                                          : estimate(heap, block);
}

ALWAYS_INLINE void add(struct block_sum *sum, struct block_sum part)
{
    sum->blocks += part.blocks;
    sum->bytes += part.bytes;
}

ALWAYS_INLINE unsigned class_of(uint64_t number)
{
    return number ? 64 - (unsigned)__builtin_clzll(number) : 0;
}

static struct heap_sums *find_heap(struct summary *summary, uint32_t code)
{
    struct heap_sums *heap = map_get(&summary->heaps_by_code, code);
    const struct definition *definition = heap ? NULL : define_get(code);

    if (definition && (heap = summary_add(summary, &summary->pool, &summary->heaps_by_code, code,
                                          sizeof *heap))) {
        heap->row[HEAP_ROW_DEFINITION] = code;
        heap->is_mappings = definition->key.role == ROLE_MAPPING_HEAP;
        if (definition->key.role == ROLE_MALLOC_HEAP)
            heap->sample_interval = summary->sample_interval;
        if (!heap->is_mappings)
            heap->freed_lately = pool_take_zeroed(&summary->pool, FREED_LATELY * sizeof(uint64_t));
        heap->next = summary->heaps;
        summary->heaps = heap;
    }
    return summary->recent_heap = heap;
}

/* Gives its number, or 0 when out of memory. */
static uint32_t add_stack(struct summary *summary, struct heap_sums *heap,
                          const struct carry_block *block)
{
    size_t page = heap->stack_count / STACKS_PER_PAGE;
    struct stack_sums **pages = summary_grow(summary, &summary->pool, heap->pages,
                                             &heap->page_capacity, page + 1, sizeof(void *));

    if (pages)
        heap->pages = pages;
    if (pages && !pages[page])
        pages[page] = pool_take_zeroed(&summary->pool, STACKS_PER_PAGE * sizeof **pages);
    if (!pages || !pages[page]) {
        summary->has_failed = true;
        return 0;
    }
    *heap_stack_sums(heap, heap->stack_count) =
        (struct stack_sums){.stack = block->stack, .type = block->type, .flags = block->flags};
    return ++heap->stack_count;
}

static uint32_t find_stack(struct summary *summary, struct heap_sums *heap,
                           const struct carry_block *block)
{
    if (block->type || block->flags) {
        uint64_t key = ((uint64_t)block->type << 1 | block->flags) << 32 | block->stack;
        uintptr_t number = (uintptr_t)map_get(&heap->by_type, key);

        if (!number && (number = add_stack(summary, heap, block)) &&
            !map_put(&heap->by_type, &summary->pool, key, (void *)number))
            summary->has_failed = true;
        return (uint32_t)number;
    }
    uint32_t *numbers =
        summary_grow(summary, &summary->pool, heap->by_stack, &heap->by_stack_capacity,
                     (size_t)block->stack + 1, sizeof *numbers);
    if (!numbers)
        return 0;
    heap->by_stack = numbers;
    return numbers[block->stack] = add_stack(summary, heap, block);
}

/* Adds a block to the live figures, or with a sign of -1 takes it out. */
ALWAYS_INLINE struct block_sum count_live(struct summary *summary, struct heap_sums *heap,
                                          struct stack_sums *sums, const struct carry_block *block,
                                          int64_t time, uint64_t sign)
{
    struct block_sum amount = weigh(heap, block);
    struct block_sum change = {sign * amount.blocks, sign * amount.bytes};
    uint64_t *row = heap->row, level = heap->curve.level + change.bytes;

    if (sums->peak != row[HEAP_ROW_PEAK]) {
        sums->peak = row[HEAP_ROW_PEAK];
        sums->live_at_peak = sums->live;
        sums->allocated_at_peak = sums->allocated;
    }
    add(&sums->live, change);
    row[HEAP_ROW_USABLE] +=
        change.bytes +
        change.blocks * MIN(block->usable - MIN(block->size, block->usable), UINT32_MAX);
    curve_set(summary, &heap->curve, time, level);
    if (unlikely(heap->is_mappings))
        curve_set(summary, &summary->mapped, time, row[HEAP_ROW_USABLE]);
    summary->level += change.bytes;
    if (sign != 1) {
        summary->lowest = MIN(summary->lowest, summary->level);
    } else if (level > row[HEAP_ROW_PEAK]) {
        row[HEAP_ROW_PEAK] = level;
        row[HEAP_ROW_PEAK_TIME] = (uint64_t)time;
        row[HEAP_ROW_USABLE_AT_PEAK] = row[HEAP_ROW_USABLE];
        row[HEAP_ROW_RESIDENT_AT_PEAK] = summary->resident.level;
        row[HEAP_ROW_MAPPED_AT_PEAK] = summary->mapped.level;
    }
    return amount;
}

/* A block's `own` is how often it has grown in a row. */
static void count_growth(const struct heap_sums *heap, struct stack_sums *sums,
                         struct carry_block *block, uint64_t count)
{
    const struct carry_block *old = &heap->moved;

    block->own = MIN(old->own + 1, GROWTHS_MAX);
    sums->longest_growth = MAX(sums->longest_growth, block->own);
    add(&sums->grown,
        (struct block_sum){count, block->address == old->address ? 0 : count * old->size});
}

ALWAYS_INLINE void take_new(struct summary *summary, struct heap_sums *heap,
                            struct stack_sums *sums, struct carry_block *block,
                            const struct carry_event *event)
{
    struct block_sum amount = count_live(summary, heap, sums, block, event->time, 1);

    add(&sums->allocated, amount);
    heap->sizes[class_of(block->size)][SIZES_BLOCKS] += amount.blocks;
    heap->sizes[class_of(block->size)][SIZES_BYTES] += amount.bytes;
    if (unlikely(event->type == RECORD_REALLOC) && heap->moved.address &&
        heap->moved.address == event->words[0] && block->size > heap->moved.size &&
        !heap->is_mappings)
        count_growth(heap, sums, block, amount.blocks);
}

ALWAYS_INLINE uint64_t *freed_lately(const struct heap_sums *heap, uint64_t address)
{
    return &heap->freed_lately[(address >> 4 ^ address >> 17) % FREED_LATELY];
}

ALWAYS_INLINE void take_old(struct summary *summary, struct heap_sums *heap,
                            struct stack_sums *sums, const struct carry_block *block,
                            const struct carry_event *event, bool is_freed)
{
    struct block_sum amount = count_live(summary, heap, sums, block, event->time, UINT64_MAX);
    uint64_t life = (uint64_t)event->time - (uint64_t)block->time;

    heap->row[is_freed ? HEAP_ROW_FREES : HEAP_ROW_MISSED] += amount.blocks;
    heap->sizes[class_of(life)][SIZES_LIFETIMES] += is_freed ? amount.blocks : 0;
    if (event->type == RECORD_FREE && life <= TOTALS_SHORT_LIFE)
        add(&sums->short_lived, amount);
    if (unlikely(block->thread != event->thread->number) && is_freed)
        add(&sums->freed_elsewhere, amount);
    if (likely(heap->freed_lately))
        *freed_lately(heap, block->address) = block->address;
    if (unlikely(event->type == RECORD_REALLOC) && is_freed)
        heap->moved = *block;
}

static void take_stray_free(const struct summary *summary, struct heap_sums *heap, uint64_t address,
                            int64_t time)
{
    bool is_repeated = heap->freed_lately && *freed_lately(heap, address) == address;
    uint64_t *row = heap->row;

    heap->moved.address = 0;
    if (heap->freed_lately)
        *freed_lately(heap, address) = address;
    row[summary->has_parent && !is_repeated ? HEAP_ROW_INHERITED : HEAP_ROW_UNMATCHED]++;
    if (is_repeated && !row[HEAP_ROW_REPEATED]++) {
        row[HEAP_ROW_FIRST_REPEATED] = address;
        row[HEAP_ROW_FIRST_REPEATED_TIME] = (uint64_t)time;
    }
}

void summary_take_block(void *context, struct carry_block *block, enum carry_change change,
                        const struct carry_event *event)
{
    struct summary *summary = context;
    struct heap_sums *heap = summary->recent_heap;

    if (unlikely(!heap || heap->row[HEAP_ROW_DEFINITION] != block->heap) &&
        !(heap = find_heap(summary, block->heap)))
        return;
    if (unlikely(change == CARRY_STRAY)) {
        take_stray_free(summary, heap, block->address, event->time);
        return;
    }
    uint32_t number = !block->type && !block->flags && block->stack < heap->by_stack_capacity
                          ? heap->by_stack[block->stack]
                          : 0;
    if (unlikely(!number) && !(number = find_stack(summary, heap, block)))
        return;
    struct stack_sums *sums = heap_stack_sums(heap, number - 1);
    if (change == CARRY_CAME)
        take_new(summary, heap, sums, block, event);
    else if (likely(change == CARRY_FREED || change == CARRY_MISSED))
        take_old(summary, heap, sums, block, event, change == CARRY_FREED);
    else if (change != CARRY_DROPPED)
        count_live(summary, heap, sums, block, event->time, change == CARRY_PIECE ? 1 : UINT64_MAX);
}

static void take_failure(struct summary *summary, const struct carry_event *event,
                         const uint64_t *words, size_t count)
{
    struct heap_sums *heap = find_heap(summary, event->code);
    uint64_t stack = count > HEAP_STACK ? words[HEAP_STACK] : STACK_NONE;

    if (!heap || (!words[HEAP_SIZE] && !heap->is_mappings))
        return;
    struct failure_sums *failure = map_get(&heap->failures_by_stack, stack);
    if (!failure) {
        if (!(failure = summary_add(summary, &summary->pool, &heap->failures_by_stack, stack,
                                    sizeof *failure)))
            return;
        failure->row[FAILURES_STACK] = stack;
        failure->row[FAILURES_TYPE] = count > HEAP_TYPE ? words[HEAP_TYPE] : 0;
        failure->row[FAILURES_FIRST_TIME] = (uint64_t)event->time;
        failure->next = heap->failures;
        heap->failures = failure;
        summary->has_new_failure = true;
    }
    failure->row[FAILURES_COUNT]++;
    failure->row[FAILURES_LARGEST] = MAX(failure->row[FAILURES_LARGEST], words[HEAP_SIZE]);
}

static void take_pause(struct summary *summary, bool is_paused, int64_t time)
{
    struct pause_clock *clock = &summary->next_clock;

    clock->pauses++;
    if (is_paused == clock->is_paused)
        return;
    time = MAX(time, clock->edge);
    clock->total += is_paused ? 0 : (uint64_t)time - (uint64_t)clock->edge;
    clock->is_paused = is_paused;
    clock->edge = time;
    summary->has_new_pause |= is_paused;
}

void summary_take_shared(void *context, const struct carry_event *event)
{
    struct summary *summary = context;

    if (likely(event->type == RECORD_ALLOC || event->type == RECORD_REALLOC)) {
        size_t first = event->type == RECORD_REALLOC;

        if (unlikely(event->word_count > first + HEAP_SIZE && !event->words[first + HEAP_ADDRESS]))
            take_failure(summary, event, event->words + first, event->word_count - first);
        return;
    }
    const struct definition *definition =
        event->type == RECORD_NAMED ? define_get(event->code) : NULL;
    enum role role = definition ? definition->key.role : ROLE_NONE;
    if (role == ROLE_RESIDENT && event->word_count)
        curve_set(summary, &summary->resident, event->time, event->words[0]);
    else if (role == ROLE_PAUSED || role == ROLE_RESUMED)
        take_pause(summary, role == ROLE_PAUSED, event->time);
}
