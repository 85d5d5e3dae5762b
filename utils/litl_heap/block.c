/* litl_heap block: the story of the block at one address. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "utils/litl_heap/heap_command.h"

struct happening {
    int64_t time;
    uint32_t stack, thread;
};

/* A happening in 12 bytes, since every live block has one. */
struct __attribute__((packed)) birth {
    int64_t time;
    uint32_t doer;
};

struct story {
    VEC(struct birth) births; /* by slot: a reallocated block keeps its first allocation */
    struct block block;       /* the latest to cover the address */
    struct happening born, reallocated, freed;
    bool was_reallocated, is_freed, is_unseen;
    uint64_t moved_to, holders;
    const char *type;
};

struct watcher {
    uint64_t address;
    struct story *stories;       /* for each space */
    VEC(struct happening) doers; /* each pair of a stack and a thread, once */
    struct table doer_numbers;
    struct birth went;   /* of the block that went last, for what is left of it */
    struct birth moving; /* of the one that a realloc has given up, if `is_moving` */
    bool is_moving;
};

static struct happening happening_of(const litl_event_t *event)
{
    return (struct happening){event->time, event->stack,
                              ((const struct thread *)event->thread)->number};
}

static struct birth birth_of(struct watcher *watcher, const litl_event_t *event)
{
    struct happening happening = happening_of(event);
    uint64_t key = (uint64_t)happening.stack << 32 | happening.thread;
    uintptr_t number = (uintptr_t)table_get(&watcher->doer_numbers, key);

    if (!number) {
        must_push(&watcher->doers, happening);
        must(table_put(&watcher->doer_numbers, key, (void *)(number = watcher->doers.count)));
    }
    return (struct birth){event->time, (uint32_t)number - 1};
}

static bool holds(const struct block *block, uint64_t address)
{
    return address == block->address || (address > block->address && address < block_end(block));
}

static void see_going(struct watcher *watcher, struct story *story, const struct block *block,
                      size_t slot, const litl_event_t *event)
{
    bool is_moving =
        event->kind == LITL_KIND_REALLOC && holds(block, event->old_address) && !watcher->is_moving;

    watcher->went = story->births.items[slot];
    if (is_moving && event->address) {
        watcher->is_moving = true;
        watcher->moving = watcher->went;
    }
    if (story->holders && block->address == story->block.address && !story->is_freed) {
        story->is_freed = true;
        story->is_unseen = !is_moving && event->kind <= LITL_KIND_REALLOC;
        story->freed = happening_of(event);
        story->moved_to = is_moving ? event->address : 0;
    }
}

static void watch(void *context, struct process_heap *process_heap, const struct block *block,
                  bool has_come, const litl_event_t *event)
{
    struct watcher *watcher = context;
    struct story *story = &watcher->stories[process_heap->process->index];
    size_t slot = (size_t)(block - process_heap->blocks.slots.items);

    if (!has_come) {
        see_going(watcher, story, block, slot, event);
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
    must(vec_reserve(&story->births, slot + 1));
    story->births.items[slot] = born;
    if (!holds(block, watcher->address))
        return;
    story->holders += !goes_on || !story->holders || story->born.time != born.time;
    story->block = *block;
    story->born = watcher->doers.items[born.doer];
    story->born.time = born.time;
    story->is_freed = false;
    if (is_remnant)
        return;
    story->reallocated = happening_of(event);
    story->was_reallocated = goes_on;
    story->type = event->type_name;
}

static void put_happening(const struct query *query, struct process *process, const char *key,
                          const char *verb, const struct happening *happening)
{
    const struct thread *thread = table_get(&process->thread_numbers, happening->thread);
    struct origin origin = {.process = process, .stack = happening->stack};
    struct view *view = query->view;
    uint64_t elapsed = analysis_elapsed(query->analysis, happening->time);

    view_say(view, "%s at %s by thread %" PRIu64 " %s", verb, TIME(elapsed), thread->info.tid,
             thread->info.name);
    view_begin(view, key, '{');
    view_number(view, "time_ns", UNIT_TIME, elapsed);
    view_number(view, "tid", UNIT_COUNT, thread->info.tid);
    if (origin.stack) {
        view_site(view, calls_site(query->calls, &origin));
        view_stack(view, query->calls, &origin);
        view_end_row(view);
    } else {
        view_end(view, '}');
    }
}

static void put_ending(const struct query *query, struct process *process,
                       const struct story *story)
{
    struct view *view = query->view;

    put_happening(query, process, "freed",
                  story->is_unseen  ? "taken as freed when its address was handed out again"
                  : story->moved_to ? "given up by realloc"
                                    : "freed",
                  &story->freed);
    if (story->moved_to) {
        view_number(view, "moved_to", UNIT_ADDRESS, story->moved_to);
        view_say(view, "  its contents went on at 0x%" PRIx64, story->moved_to);
    } else if (!story->freed.stack && !story->is_unseen && process->modules.count) {
        view_say(view, "  (litl_record --free-stacks says where)");
    }
}

static void put_story(const struct query *query, struct process *process, const struct story *story)
{
    const struct block *block = &story->block;
    struct view *view = query->view;
    uint64_t end = end_of(block->address, block->size);

    view_say(view, "0x%" PRIx64 " is at offset %s of a block that is %s %s, in %s", query->address,
             COUNT(query->address - block->address), story->is_freed ? "freed" : "live",
             analysis_when(query->analysis).text, process_phrase(process).text);
    view_say(view, "  0x%" PRIx64 "-0x%" PRIx64 ": %s bytes requested, %s usable%s%s",
             block->address, end, COUNT(block->size), COUNT(block->size + block->slack),
             story->type ? ", of the type " : "", story->type ? story->type : "");
    if (query->address >= end && block->size)
        view_say(view, "  the address is past the requested bytes");
    if (story->holders > 1)
        view_say(view, "  %s earlier block%s held it too; --at chooses a moment",
                 COUNT(story->holders - 1), PLURAL(story->holders - 1));
    view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
    if (process->info.rank >= 0)
        view_number(view, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    view_number(view, "start", UNIT_ADDRESS, block->address);
    view_number(view, "end", UNIT_ADDRESS, end);
    view_number(view, "size", UNIT_BYTES, block->size);
    view_number(view, "usable_size", UNIT_BYTES, block->size + block->slack);
    view_flag(view, "live", !story->is_freed);
    view_number(view, "earlier_blocks", UNIT_COUNT, story->holders - 1);
    if (story->type)
        view_string(view, "type", story->type);
    put_happening(query, process, "allocated", "allocated", &story->born);
    if (story->was_reallocated)
        put_happening(query, process, "reallocated", "last reallocated", &story->reallocated);
    if (story->is_freed)
        put_ending(query, process, story);
}

int command_block(struct query *query)
{
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    struct trace_set *input = analysis->subject.input;
    struct watcher watcher = {.address = query->address,
                              .stories = must_alloc(input->processes.count, sizeof(struct story))};
    int result = analysis_visit(analysis, &query->at, watch, &watcher);
    size_t found = 0;

    if (!result)
        command_describe(analysis, view);
    view_number(view, "address", UNIT_ADDRESS, query->address);
    view_begin(view, "blocks", '[');
    for (size_t i = 0; i < input->processes.count; i++) {
        const struct story *story = &watcher.stories[i];

        if (!result && story->holders && story->block.stack_total && found++ < query->limit) {
            view_break(view);
            view_begin(view, NULL, '{');
            put_story(query, input->processes.items[i], story);
            view_end(view, '}');
        }
        free(story->births.items);
    }
    view_end_table(view, found - MIN(found, query->limit));
    free(watcher.stories);
    free(watcher.doers.items);
    table_free(&watcher.doer_numbers, NULL);
    if (!result && !found)
        return report_failure(&input->report, ENOENT,
                              "no block of the heap \"%s\" holds 0x%" PRIx64
                              " %s, or held it before; --heap chooses another, such as mmap",
                              analysis->subject.heap, query->address, analysis_when(analysis).text);
    return result;
}
