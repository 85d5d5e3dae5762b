/* Enters events in a ledger. */
#include "config.h"

#include "heap/ledger.h"

#include <math.h>

#include "heap/mappings.h"
#include "heap/reorder.h"

/* The count is rounded by a hash of the block: without bias, and the same way when it is freed. */
static __attribute__((noinline)) struct amount estimate(const struct space *space,
                                                        const struct block *block)
{
    double weight = -1 / expm1(-(double)block->size / (double)space->sample_interval);
    double dither = (double)((block->address ^ (uint64_t)block->time) * 0x9e3779b97f4a7c15u >> 40);

    return (struct amount){(uint64_t)MIN(weight + dither / (1 << 24), 1e18),
                           (uint64_t)MIN(weight * (double)block->size + 0.5, 1e18)};
}

ALWAYS_INLINE struct amount weigh(const struct space *space, const struct block *block)
{
    return likely(!space->sample_interval) || !block->size ? (struct amount){1, block->size}
                                                           : estimate(space, block);
}

struct amount ledger_weigh(const struct space *space, const struct block *block)
{
    return weigh(space, block);
}

ALWAYS_INLINE void remember(struct remembered *remembered, const struct level *level,
                            const struct account *account)
{
    if (remembered->step != level->peak_step)
        *remembered = (struct remembered){level->peak_step, account->live};
}

/* Adds a block to the live figures, or with a sign of -1 takes it out. */
ALWAYS_INLINE struct amount post(struct ledger *ledger, struct space *space,
                                 const struct block *block, uint64_t sign)
{
    struct account *account = &ledger->accounts.items[block->account];
    struct amount amount = weigh(space, block);
    struct amount change = {sign * amount.blocks, sign * amount.bytes};

    remember(&account->at_peak, &ledger->level, account);
    remember(&account->at_own_peak, &space->member->level, account);
    amount_add(&account->live, change);
    amount_add(&space->live, change);
    space->usable += change.bytes + change.blocks * block->slack;
    if (likely(!space->is_gone)) {
        ledger->level.bytes += change.bytes;
        space->member->level.bytes += change.bytes;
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
static __attribute__((noinline)) uint32_t find_account(struct ledger *ledger, struct space *space,
                                                       const litl_event_t *event)
{
    uint64_t kind = (uintptr_t)event->type_name * 2 + event->flags;
    uint64_t key = event->stack + kind * 0x9e3779b97f4a7c15u;
    uintptr_t number = (uintptr_t)table_get(&space->accounts, key);
    bool is_new = !number;

    if (is_new) {
        must((number = ledger->accounts.count) < UINT32_MAX);
        must_push(&ledger->accounts, (struct account){.space = (uint32_t)(space - ledger->spaces),
                                                      .origin = {space->process, event->type_name,
                                                                 event->stack, event->flags}});
        space->account_count++;
    }
    if (!kind && event->stack / 32 < space->account_count + 8) {
        while (space->by_stack.count <= event->stack)
            must_push(&space->by_stack, 0);
        space->by_stack.items[event->stack] = (uint32_t)number;
    } else if (is_new) {
        must(table_put(&space->accounts, key, (void *)number));
    }
    return (uint32_t)number;
}

ALWAYS_INLINE uint32_t account_for(struct ledger *ledger, struct space *space,
                                   const litl_event_t *event)
{
    if (unlikely(ledger->picks_threads) && event->thread != ledger->thread) {
        ledger->thread = event->thread;
        ledger->wants_thread = filter_wants_thread(ledger->filter, (void *)event->thread);
    }
    if (unlikely(!ledger->wants_thread || event->time < ledger->from))
        return 0;
    if (likely(!event->type_name && !event->flags && event->stack < space->by_stack.count &&
               space->by_stack.items[event->stack]))
        return space->by_stack.items[event->stack];
    return find_account(ledger, space, event);
}

ALWAYS_INLINE uint64_t *freed_lately(struct ledger *ledger, uint64_t key)
{
    return &ledger->freed_lately[(key >> 4 ^ key >> 17) % FREED_LATELY];
}

ALWAYS_INLINE uint64_t freed_key(const struct space *space, uint64_t address)
{
    return address ^ space->salt;
}

/* `is_freed` is false if nobody was seen to free it. */
ALWAYS_INLINE void release(struct ledger *ledger, struct space *space, uint32_t *link,
                           const litl_event_t *event, bool is_freed)
{
    const struct block *block = blocks_at(&space->blocks, link);

    if (unlikely(ledger->watch))
        ledger->watch(ledger->watcher, space, block, false, event);
    if (likely(block->account)) {
        struct account *account = &ledger->accounts.items[block->account];
        struct amount amount = post(ledger, space, block, UINT64_MAX);
        uint64_t life = (uint64_t)event->time - (uint64_t)block->time;

        *(is_freed ? &space->member->counts.frees : &space->member->counts.missed) += amount.blocks;
        ledger->lifetimes[class_of(life)] += is_freed ? amount.blocks : 0;
        if (event->kind == LITL_KIND_FREE && life <= ledger->short_life)
            amount_add(&account->short_lived, amount);
        if (unlikely(block->thread != thread_of(event)) && is_freed)
            amount_add(&account->freed_elsewhere, amount);
    }
    *freed_lately(ledger, freed_key(space, block->address)) = freed_key(space, block->address);
    blocks_remove(&space->blocks, link);
}

static bool is_wanted(const struct ledger *ledger, const litl_event_t *event)
{
    return event->time >= ledger->from &&
           filter_wants_thread(ledger->filter, (void *)event->thread);
}

void ledger_count_stray_free(struct ledger *ledger, struct space *space, uint64_t address,
                             const litl_event_t *event)
{
    struct counts *counts = &space->member->counts;
    uint64_t key = freed_key(space, address);
    bool is_repeated = !ledger->is_mappings && *freed_lately(ledger, key) == key &&
                       !(space->has_threads && space->clock_order == CLOCK_CANNOT_ORDER);
    uint64_t *count = NULL;

    *freed_lately(ledger, key) = key;
    if (is_wanted(ledger, event)) {
        count =
            space->process->has_parent && !is_repeated ? &counts->inherited : &counts->unmatched;
        ++*count;
        counts->repeated += is_repeated;
        if (is_repeated && !ledger->first_repeated)
            ledger->first_repeated = address;
    }
    if (!ledger->is_mappings)
        reorder_note_stray_free(space, address, event, count, is_repeated);
}

static __attribute__((noinline, cold)) void release_unfreed(struct ledger *ledger,
                                                            struct space *space, uint32_t *link,
                                                            const litl_event_t *event)
{
    uint64_t before = space->member->counts.missed;

    release(ledger, space, link, event, false);
    if (!ledger->is_mappings)
        reorder_note_missed_free(space, event, space->member->counts.missed - before);
}

ALWAYS_INLINE void allocate(struct ledger *ledger, struct space *space, const litl_event_t *event,
                            struct block **added)
{
    uint64_t slack = event->usable_size - MIN(event->size, event->usable_size);
    uint32_t *link = blocks_prepare(&space->blocks, event->address);

    if (unlikely(*link))
        release_unfreed(ledger, space, link, event);
    uint32_t account = account_for(ledger, space, event);
    struct block *block = *added = blocks_add(&space->blocks, link, event->address);
    block->size = event->size;
    block->time = event->time;
    block->account = account;
    block->slack = (uint32_t)MIN(slack, UINT32_MAX);
    block->thread = thread_of(event);
    block->growths = 0;
    if (likely(!block_stands_alone(ledger, block))) {
        touched_add(&space->touched, block->address >> PAGE_BITS,
                    end_of(block->address, block->size - (block->size > 0)) >> PAGE_BITS);
        space->lowest = MIN(space->lowest, block->address);
    }
    if (likely(account)) {
        struct amount amount = post(ledger, space, block, 1);

        amount_add(&ledger->accounts.items[account].allocated, amount);
        amount_add(&space->member->counts.allocated, amount);
        amount_add(&ledger->sizes[class_of(block->size)], amount);
        note_peak(&ledger->level, ledger->step, event->time);
        note_peak(&space->member->level, ledger->step, event->time);
        ledger->highest = MAX(ledger->highest, ledger->level.bytes);
    }
    if (unlikely(ledger->watch))
        ledger->watch(ledger->watcher, space, block, true, event);
}

ALWAYS_INLINE void free_at(struct ledger *ledger, struct space *space, uint64_t address,
                           const litl_event_t *event, struct block *was)
{
    uint32_t *link = space->blocks.count ? blocks_link(&space->blocks, address) : NULL;

    if (likely(link && *link)) {
        *was = *blocks_at(&space->blocks, link);
        release(ledger, space, link, event, true);
    } else if (address) {
        ledger_count_stray_free(ledger, space, address, event);
    }
}

static void note_growth(struct ledger *ledger, const struct space *space, struct block *block,
                        const struct block *old)
{
    struct account *account = &ledger->accounts.items[block->account];
    uint64_t count = weigh(space, block).blocks;

    block->growths = MIN(old->growths + 1u, BLOCK_GROWTHS_MAX);
    account->longest_growth = MAX(account->longest_growth, (uint32_t)block->growths);
    amount_add(&account->grown,
               (struct amount){count, block->address == old->address ? 0 : count * old->size});
}

static void add_failure(struct failure *failure, const litl_event_t *event)
{
    if (!failure->count++)
        failure->first_time = event->time;
    failure->largest = MAX(failure->largest, event->size);
}

void ledger_count_failure(struct ledger *ledger, struct space *space, const litl_event_t *event)
{
    uint64_t key = (uint64_t)(space - ledger->spaces) << 32 | event->stack;
    uintptr_t number = (uintptr_t)table_get(&ledger->failure_numbers, key);

    if (!is_wanted(ledger, event))
        return;
    if (!number) {
        must_push(&ledger->failures,
                  (struct failure){.origin = {space->process, event->type_name, event->stack, 0}});
        must(table_put(&ledger->failure_numbers, key, (void *)(number = ledger->failures.count)));
    }
    add_failure(&ledger->failures.items[number - 1], event);
    space->member->counts.failed++;
}

static __attribute__((noinline)) void enter_rare(struct ledger *ledger, struct space *space,
                                                 const litl_event_t *event)
{
    struct extent range = {event->address, end_of(event->address, event->size)};
    struct block old = {0}, *block;

    if (event->kind == LITL_KIND_REGION_ADD) {
        range_set_add(&space->regions, range);
    } else if (event->kind == LITL_KIND_REGION_REMOVE) {
        range_set_cut(&space->regions, range, NULL, NULL);
    } else if (event->kind == LITL_KIND_FREE_ALL) {
        for (size_t i = 0; i < space->blocks.slots.count; i++)
            if (space->blocks.slots.items[i].address)
                ledger_release(ledger, space, &space->blocks.slots.items[i], event);
        blocks_free(&space->blocks);
    } else if (event->kind == LITL_KIND_FREE) {
        if (!reorder_takes_free(space, event->address, event))
            free_at(ledger, space, event->address, event, &old);
    } else if (!event->address && (event->size || !event->old_address)) {
        if (event->size)
            ledger_count_failure(ledger, space, event);
    } else {
        if (!space->open_mismatches || !reorder_takes_free(space, event->old_address, event))
            free_at(ledger, space, event->old_address, event, &old);
        if (!event->address)
            return;
        allocate(ledger, space, event, &block);
        if (old.address && block->size > old.size)
            note_growth(ledger, space, block, &old);
        if (space->open_mismatches && reorder_takes_allocation(ledger, space, event))
            ledger_release(ledger, space, block, event);
    }
}

void ledger_allocate(struct ledger *ledger, struct space *space, const litl_event_t *event)
{
    struct block *block;

    allocate(ledger, space, event, &block);
}

void ledger_release(struct ledger *ledger, struct space *space, struct block *block,
                    const litl_event_t *event)
{
    release(ledger, space, blocks_link(&space->blocks, block->address), event, true);
}

void ledger_post(struct ledger *ledger, struct space *space, const struct block *block,
                 uint64_t sign)
{
    post(ledger, space, block, sign);
}

static void enter_other(struct ledger *ledger, struct space *space, const litl_event_t *event)
{
    enum role role = role_of(event->name);

    if (role == ROLE_RESIDENT && !space->is_gone) {
        ledger->resident += event->values->u - space->resident;
        ledger->peak_resident = MAX(ledger->peak_resident, ledger->resident);
        space->resident = event->values->u;
        space->highest_resident = MAX(space->highest_resident, space->resident);
    } else if (role == ROLE_PAUSED || role == ROLE_RESUMED) {
        space->was_paused = true;
    }
}

/* For a heap event that the fast path does not know. True if that is to take it after all. */
static __attribute__((noinline)) bool enter_unexpected(struct ledger *ledger, struct space *space,
                                                       const litl_event_t *event)
{
    if (role_of(event->name) == ROLE_MAPPING_HEAP) {
        ledger->heap_events += ledger->is_mappings;
        if (!ledger->is_mappings && event->kind < LITL_KIND_FREE && !event->address &&
            event->size && is_wanted(ledger, event))
            add_failure(&ledger->failed_mappings, event);
        mappings_enter(ledger, space, event);
        return false;
    }
    if (!role_names_equal(event->name, ledger->heap))
        return false;
    if (!space->open_mismatches) {
        space->heap_name = event->name;
        return true;
    }
    ledger->heap_events++;
    enter_rare(ledger, space, event);
    return false;
}

void ledger_pass(struct ledger *ledger, int64_t time)
{
    for (; ledger->gone_count < ledger->by_end.count; ledger->gone_count++) {
        struct space *space = ledger->by_end.items[ledger->gone_count];

        if ((ledger->next_end = space->end) >= time)
            return;
        if (space->is_frozen)
            continue;
        space->is_gone = true;
        space->gone_step = ledger->step;
        space->member->level.bytes -= space->live.bytes;
        ledger->level.bytes -= space->live.bytes;
        ledger->resident -= space->resident;
        ledger->mapped -= space->mappings.bytes;
    }
    ledger->next_end = INT64_MAX;
}

void ledger_enter(struct ledger *ledger, const litl_event_t *event)
{
    struct space *space = ledger->latest;
    struct block old, *block;

    /* A branch, so that the search for the block need not wait for four loads in a row. */
    if (unlikely(space->process != ((const struct thread *)event->thread)->process))
        space = ledger->latest = ledger_space(ledger, event);
    if (unlikely(event->time > ledger->next_end))
        ledger_pass(ledger, event->time);
    ledger->step++;
    if (unlikely(space->is_frozen))
        return;
    if (unlikely(event->kind < LITL_KIND_ALLOC || event->kind > LITL_KIND_FREE_ALL)) {
        enter_other(ledger, space, event);
        return;
    }
    if (unlikely(event->name != space->heap_name) && !enter_unexpected(ledger, space, event))
        return;
    ledger->heap_events++;
    if (event->kind == LITL_KIND_FREE)
        free_at(ledger, space, event->address, event, &old);
    else if (likely(event->kind == LITL_KIND_ALLOC && event->address))
        allocate(ledger, space, event, &block);
    else
        enter_rare(ledger, space, event);
}
