/* Follows the blocks that have held one address. */
#include "config.h"

#include "analysis/heap/results.h"

/* A block_event in 12 bytes, since every live block has one. */
struct __attribute__((packed)) birth {
    int64_t time;
    uint32_t caller;
};

/* One for each process. */
struct watcher {
    uint64_t address;
    struct block_story story;
    VEC(struct birth) births;        /* by slot: a reallocated block keeps its first allocation */
    VEC(struct block_event) callers; /* each pair of a stack and a thread, once */
    struct table caller_numbers;
    struct birth went;   /* of the block that went last, for what is left of it */
    struct birth moving; /* of the one that a realloc has given up, if `is_moving` */
    bool is_moving, has_failed;
};

static struct block_event block_event_of(const litl_event_t *event)
{
    return (struct block_event){event->time, event->stack, event->thread};
}

static struct birth birth_of(struct watcher *watcher, const litl_event_t *event)
{
    uint64_t key = (uint64_t)event->stack << 32 | ((const struct thread *)event->thread)->number;
    uintptr_t number = (uintptr_t)table_get(&watcher->caller_numbers, key);

    if (!number)
        watcher->has_failed =
            !vec_push(&watcher->callers, block_event_of(event)) ||
            !table_put(&watcher->caller_numbers, key, (void *)(number = watcher->callers.count));
    return (struct birth){event->time, (uint32_t)number - 1};
}

static bool holds(const struct block *block, uint64_t address)
{
    return address == block->address || (address > block->address && address < block_end(block));
}

static void see_going(struct watcher *watcher, const struct block *block, size_t slot,
                      const litl_event_t *event)
{
    struct block_story *story = &watcher->story;
    bool is_moving =
        event->kind == LITL_KIND_REALLOC && holds(block, event->old_address) && !watcher->is_moving;

    watcher->went = watcher->births.items[slot];
    if (is_moving && event->address) {
        watcher->is_moving = true;
        watcher->moving = watcher->went;
    }
    if (story->holders && block->address == story->block.address && !story->is_freed) {
        story->is_freed = true;
        story->is_unseen = !is_moving && event->kind <= LITL_KIND_REALLOC;
        story->freed = block_event_of(event);
        story->moved_to = is_moving ? event->address : 0;
    }
}

static void watch(void *context, struct process_heap *process_heap, const struct block *block,
                  bool has_come, const litl_event_t *event)
{
    struct watcher *watcher = (struct watcher *)context + process_heap->process->index;
    struct block_story *story = &watcher->story;
    size_t slot = (size_t)(block - process_heap->blocks.slots.items);

    if (watcher->has_failed)
        return;
    if (!has_come) {
        see_going(watcher, block, slot, event);
        return;
    }
    /* What a mapping keeps after a part is unmapped or mapped over. */
    bool is_remnant = event->kind == LITL_KIND_FREE || block->address != event->address ||
                      block->time != event->time;
    bool goes_on = is_remnant || watcher->is_moving;
    struct birth born = is_remnant ? watcher->went
                        : goes_on  ? watcher->moving
                                   : birth_of(watcher, event);

    watcher->is_moving &= is_remnant;
    if ((watcher->has_failed |= !vec_reserve(&watcher->births, slot + 1)))
        return;
    watcher->births.items[slot] = born;
    if (!holds(block, watcher->address))
        return;
    story->holders += !goes_on || !story->holders || story->born.time != born.time;
    story->block = *block;
    story->born = watcher->callers.items[born.caller];
    story->born.time = born.time;
    story->is_freed = false;
    if (is_remnant)
        return;
    story->reallocated = block_event_of(event);
    story->was_reallocated = goes_on;
    story->type = event->type_name;
}

int heap_block_stories(struct heap_analysis *analysis, const struct moment *moment,
                       uint64_t address, block_stories_t *stories)
{
    struct trace_set *input = analysis->scope.input;
    struct watcher *watchers = array_alloc(input->processes.count, sizeof *watchers);

    *stories = (block_stories_t){0};
    if (!watchers)
        return report_no_memory(&input->report);
    for (size_t i = 0; i < input->processes.count; i++)
        watchers[i] = (struct watcher){address, .story.process = input->processes.items[i]};
    int result = analysis_visit(analysis, moment, watch, watchers);
    for (struct watcher *at = watchers; at < watchers + input->processes.count; at++) {
        bool is_found = at->story.holders && at->story.block.stack_total;

        if (!result && (at->has_failed || (is_found && !vec_push(stories, at->story))))
            result = report_no_memory(&input->report);
        free(at->births.items);
        free(at->callers.items);
        table_free(&at->caller_numbers, NULL);
    }
    free(watchers);
    return result;
}
