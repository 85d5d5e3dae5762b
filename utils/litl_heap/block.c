/* litl_heap block: the story of the block at one address. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>

#include "utils/litl_heap/heap_command.h"

static void put_event(const struct query *query, struct process *process, const char *key,
                      const char *verb, const struct block_event *event)
{
    struct origin origin = {.process = process, .stack = event->stack};
    struct view *view = query->view;
    uint64_t elapsed = analysis_elapsed(query->analysis, event->time);

    view_say(view, "%s at %s by thread %" PRIu64 " %s", verb, TIME(elapsed), event->thread->tid,
             event->thread->name);
    view_begin(view, key, '{');
    view_number(view, "time_ns", UNIT_TIME, elapsed);
    view_number(view, "tid", UNIT_COUNT, event->thread->tid);
    if (origin.stack) {
        view_site(view, calls_site(query->calls, &origin));
        view_stack(view, query->calls, &origin);
        view_end_row(view);
    } else {
        view_end(view, '}');
    }
}

static void put_ending(const struct query *query, struct process *process,
                       const struct block_story *story)
{
    struct view *view = query->view;

    put_event(query, process, "freed",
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

static void put_story(const struct query *query, struct process *process,
                      const struct block_story *story)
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
    put_event(query, process, "allocated", "allocated", &story->born);
    if (story->was_reallocated)
        put_event(query, process, "reallocated", "last reallocated", &story->reallocated);
    if (story->is_freed)
        put_ending(query, process, story);
}

int command_block(struct query *query)
{
    struct heap_analysis *analysis = query->analysis;
    struct view *view = query->view;
    block_stories_t stories;
    int result = heap_block_stories(analysis, &query->at, query->address, &stories);
    size_t found = stories.count;

    if (!result)
        command_describe(analysis, view);
    view_number(view, "address", UNIT_ADDRESS, query->address);
    view_begin(view, "blocks", '[');
    for (size_t i = 0; !result && i < MIN(found, query->limit); i++) {
        view_break(view);
        view_begin(view, NULL, '{');
        put_story(query, stories.items[i].process, &stories.items[i]);
        view_end(view, '}');
    }
    view_end_table(view, found - MIN(found, query->limit));
    free(stories.items);
    if (!result && !found)
        return report_failure(query_report(query), ENOENT,
                              "no block of the heap \"%s\" holds 0x%" PRIx64
                              " %s, or held it before; --heap chooses another, such as mmap",
                              analysis->scope.heap, query->address, analysis_when(analysis).text);
    return result;
}
