/* Replays each process, with those that it was forked from, up to its page sample. */
#include "config.h"

#include "analysis/resident/sampled_heap.h"

#include "analysis/common/arrays.h"
#include "analysis/heap/plain_events.h"
#include "base/parallel.h"
#include "read/event_text.h"
#include "read/roles.h"

#define BATCH_EVENTS 256
#define LARGE_BLOCK (64 << 10)
#define LONGEST_RELEASE_NS 200000000

struct visiting {
    const struct heap_scope *scope;
    const struct sample_choice *choice;
    sampled_heap_fn *visit;
    void *context;
    const char *mappings_name;
    int64_t from;
    size_t window;
    struct sampled_heap *heaps; /* by task, modulo the window; without a process if passed over */
};

static struct process *parent_of(const struct process *process)
{
    return (struct process *)process->info.parent;
}

/* A ring forgets the blocks that its process has freed, though a forked child still has them. */
static bool lacks_blocks(const struct process *process, bool is_malloc)
{
    for (const struct process *parent; process; process = parent) {
        parent = parent_of(process);
        if (process_lacks_blocks(process) || process->info.lost || process->kept.is_summary ||
            (is_malloc && process->tracers && !(process->tracers >> TRACER_MALLOC & 1)) ||
            (parent
                 ? parent->info.kept_from > process->info.fork_time && !parent->kept.has_fork_blocks
                 : process->has_parent))
            return true;
    }
    return false;
}

static void enter_whole(struct sampled_heap *sampled, const litl_event_t *event)
{
    bool is_new = event->kind >= LITL_KIND_ALLOC && event->kind < LITL_KIND_FREE && event->address;

    process_heap_enter(sampled->heap, event);
    if (sampled->mappings != sampled->heap && role_of(event->name) == ROLE_MAPPING_HEAP)
        process_heap_enter(sampled->mappings, event);
    if (is_new && event->size >= LARGE_BLOCK && role_names_equal(event->name, sampled->heap->name))
        sampled->heap->has_failed |=
            !range_set_add(&sampled->large_blocks,
                           (struct extent){event->address, end_of(event->address, event->size)});
}

/* One reading serves both heaps: the quick way takes only small blocks of the first. */
static void replay_process(struct sampled_heap *sampled, struct process *process, int64_t last,
                           struct report *report)
{
    struct process_heap *heap = sampled->heap;
    struct heap_event events[BATCH_EVENTS];
    uint64_t old_addresses[BATCH_EVENTS];
    struct whole_event wholes[BATCH_EVENTS / 4];
    struct heap_batch batch = {events, old_addresses, wholes, BATCH_EVENTS,
                               .whole_capacity = COUNT_OF(wholes)};
    struct read_context context = {.report = report};
    struct heap_events reading = {0};
    litl_event_t room = {0};

    process_heap_hand_to(heap, process);
    process_heap_hand_to(sampled->mappings, process);
    heap->has_failed |= !heap_events_open(&reading, process, heap->name, INT64_MIN, &context);
    for (bool has_more = !process->kept.is_summary; has_more && !heap->has_failed;) {
        heap_events_read(&reading, &batch, last, UINT64_MAX);
        for (size_t at = 0; at < batch.count &&
                            (at = plain_events_enter(heap, &batch, at, batch.count)) < batch.count;)
            enter_whole(sampled, heap_batch_event(&batch, at++, process, &room));
        has_more = batch.has_more && batch.next <= last;
    }
    heap_events_close(&reading);
    read_context_free(&context);
}

/* Trouble in a parent's events is told for the parent's own sample, not for each child's. */
static bool replay_lineage(struct sampled_heap *sampled, struct report *report)
{
    struct process *process = sampled->process;
    const struct page_sample_info *info = &sampled->sample.info;
    struct report silent = {0};
    VEC(struct process *) children = {0};
    bool has_memory = true;

    for (struct process *at = process; has_memory && parent_of(at); at = parent_of(at))
        has_memory = vec_push(&children, at);
    for (size_t i = children.count; has_memory && i-- > 0;)
        replay_process(sampled, parent_of(children.items[i]), children.items[i]->info.fork_time,
                       &silent);
    free(children.items);
    replay_process(sampled, process,
                   info->is_earlier ? MAX(info->time, process->info.kept_from) : info->time,
                   report);
    sampled->lacks_blocks = lacks_blocks(process, sampled->heap->is_malloc) || silent.trouble ||
                            sampled->heap->was_paused;
    return has_memory && !silent.lacked_memory && !sampled->heap->has_failed &&
           !sampled->mappings->has_failed;
}

static bool is_own_heap(const struct sampled_heap *sampled, const litl_event_t *event)
{
    return event_is_heap(event) && (role_names_equal(event->name, sampled->heap->name) ||
                                    role_of(event->name) == ROLE_MAPPING_HEAP);
}

/* A block's free does not give its size, which the ranges of large blocks still have. */
static bool find_changing(struct sampled_heap *sampled)
{
    const struct page_sample_info *info = &sampled->sample.info;
    int64_t first = MAX(info->time, INT64_MIN + LONGEST_RELEASE_NS) - LONGEST_RELEASE_NS;
    struct report silent = {0};
    struct cursor cursor = {.report = &silent};
    bool has_memory = true;

    VEC_FOR_EACH (thread, &sampled->process->threads)
        has_memory = has_memory && cursor_add(&cursor, thread, first, false);
    for (const litl_event_t *event;
         has_memory && (event = cursor_next(&cursor)) &&
         (event->time <= info->time ||
          (uint64_t)event->time - (uint64_t)info->time <= info->duration);) {
        if (!is_own_heap(sampled, event) || event->kind > LITL_KIND_FREE || !event->address ||
            (event->kind == LITL_KIND_FREE) != (event->time <= info->time))
            continue;
        struct extent extent = {event->address, end_of(event->address, event->size)};
        const struct extent *block = range_set_find(&sampled->large_blocks, event->address);
        if (!event->size && block && block->start == event->address)
            extent = *block;
        if (extent.end - extent.start >= LARGE_BLOCK)
            has_memory = range_set_add(&sampled->changing, extent);
    }
    cursor_free(&cursor);
    return has_memory && !silent.lacked_memory;
}

static void close_heap(struct sampled_heap *sampled)
{
    for (size_t i = 0; i < COUNT_OF(sampled->heaps); i++)
        if (sampled->heaps[i].process)
            process_heap_close(&sampled->heaps[i]);
    range_set_free(&sampled->large_blocks);
    range_set_free(&sampled->changing);
    page_sample_free(&sampled->sample);
    memset(sampled, 0, sizeof *sampled);
}

static int replay_task(void *context, size_t task, unsigned thread, struct report *report)
{
    const struct visiting *visiting = context;
    const struct chosen_sample *chosen = &visiting->choice->chosen.items[task];
    const struct heap_scope *scope = visiting->scope;
    struct sampled_heap *sampled = &visiting->heaps[task % visiting->window];
    int result = page_sample_read(&sampled->sample, chosen->process, &chosen->info, report);

    (void)thread;
    if (result)
        return MIN(result, 0);
    sampled->process = chosen->process;
    sampled->mappings = sampled->heap = sampled->heaps;
    process_heap_open(sampled->heap, chosen->process, scope->heap, scope->filter, visiting->from);
    sampled->heap->skips_histograms = true;
    if (!sampled->heap->is_mappings)
        process_heap_open(++sampled->mappings, chosen->process, visiting->mappings_name,
                          scope->filter, visiting->from);
    if (!replay_lineage(sampled, report) || !find_changing(sampled))
        return report_no_memory(report);
    blocks_sort(&sampled->heap->blocks);
    blocks_sort(&sampled->mappings->blocks);
    return 0;
}

static int finish_task(void *context, size_t task, struct report *report)
{
    const struct visiting *visiting = context;
    struct sampled_heap *sampled = &visiting->heaps[task % visiting->window];
    bool has_memory = !sampled->process || visiting->visit(visiting->context, sampled);

    close_heap(sampled);
    report_progress(report, "replaying", task + 1, visiting->choice->chosen.count);
    return has_memory ? 0 : report_no_memory(report);
}

int sampled_heaps_visit(const struct heap_scope *scope, const struct sample_choice *choice,
                        sampled_heap_fn *visit, void *context)
{
    struct trace_set *input = scope->input;
    size_t count = choice->chosen.count;
    unsigned threads = (unsigned)MAX(MIN(scope_reclaim_jobs(scope), count), 1);
    struct selection selection;
    int result = 0;

    VEC_FOR_EACH (chosen, &choice->chosen)
        for (struct process *at = parent_of(chosen.process); !result && at; at = parent_of(at))
            result = trace_set_load(at);
    selection_init(&selection, scope->filter, input, false);
    struct visiting visiting = {scope,
                                choice,
                                visit,
                                context,
                                roles_name(input, ROLE_MAPPING_HEAP),
                                selection.from,
                                threads + 1,
                                array_alloc(threads + 1, sizeof *visiting.heaps)};
    if (!result && !visiting.heaps)
        result = report_no_memory(&input->report);
    if (!result)
        result = parallel_run(&(struct parallel){threads, count, &visiting, replay_task,
                                                 finish_task, .window = visiting.window},
                              &input->report);
    report_progress(&input->report, NULL, 0, 0);
    for (size_t i = 0; visiting.heaps && i < visiting.window; i++)
        close_heap(&visiting.heaps[i]);
    free(visiting.heaps);
    return result;
}
