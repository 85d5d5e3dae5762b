/* How the live blocks fill the pages that they touch. */
#include "config.h"

#include "analysis/heap/results.h"
#include "format/page_samples.h"

struct pins {
    uint64_t pages, blocks, bytes;
};

struct survey {
    const struct live_heap *live_heap;
    struct heap_pages *found;
    unsigned page_bits;              /* of the process that is being surveyed */
    struct pins *pins;               /* for each stack total */
    const struct block *last_pin;    /* it may lie on the next page too */
    uint64_t next_page[CLASSES + 1]; /* the first that a class has not touched yet */
};

static unsigned size_class(uint64_t size)
{
    return class_of(size - (size > 0));
}

static uint64_t last_page_of(const struct survey *survey, const struct block *block)
{
    return MAX(block_end(block) - 1, block->address) >> survey->page_bits;
}

static void count_block(struct survey *survey, unsigned class,
                        const struct process_heap *process_heap, const struct block *block)
{
    struct amount amount = live_heap_weigh(process_heap, block);
    uint64_t first = MAX(block->address >> survey->page_bits, survey->next_page[class]);
    uint64_t next = MAX(last_page_of(survey, block) + 1, first);

    amount_add(&survey->found->sizes[class].live, amount);
    survey->found->sizes[class].waste += amount.blocks * block->slack;
    survey->found->sizes[class].pages += next - first;
    survey->next_page[class] = next;
}

static void count_run(void *context, struct extent run)
{
    struct survey *survey = context;

    amount_add(&survey->found->free_runs[size_class(run.end - run.start)],
               (struct amount){1, run.end - run.start});
    survey->found->longest_run = MAX(survey->found->longest_run, run.end - run.start);
}

/* A page with a quarter or less in use is pinned, by the block with the most bytes on it. */
static void judge_page(struct survey *survey, uint64_t page, const struct block *first,
                       const struct block *end)
{
    uint64_t page_size = (uint64_t)1 << survey->page_bits, pinned = page_size / 4;
    uint64_t start = page << survey->page_bits, limit = end_of(start, page_size), used = 0,
             most = 0;
    const struct block *holder = first;
    size_t count = 0;

    for (const struct block *at = first; at < end && at->address < limit && used <= pinned; at++) {
        uint64_t bytes = MAX(MIN(block_end(at), limit), start) - MAX(at->address, start);

        used += bytes;
        count++;
        if (bytes > most) {
            most = bytes;
            holder = at;
        }
    }
    if (used > pinned || holder->size > pinned)
        return;
    survey->pins[holder->stack_total].pages++;
    survey->found->pinned_bytes += holder->stack_total ? page_size : 0;
    for (const struct block *at = first; at < first + count; at++)
        if (at->stack_total == holder->stack_total && at != survey->last_pin) {
            survey->last_pin = at;
            survey->pins[at->stack_total].blocks++;
            survey->pins[at->stack_total].bytes += at->size;
        }
}

static void survey_process(struct survey *survey, struct process_heap *process_heap)
{
    struct heap_pages *found = survey->found;
    uint64_t page_size = process_heap->process->page_size, next_page = 0;
    struct layout layout;

    survey->page_bits = (unsigned)__builtin_ctzll(page_size);
    found->has_other_page_sizes |= found->page_size && found->page_size != page_size;
    found->page_size = MAX(found->page_size, page_size);
    calls_check(survey->found->pins.calls, layout_build(&layout, survey->live_heap, process_heap));
    for (size_t i = 0; i < layout.regions.count; i++)
        layout_visit_free(&layout, &layout.regions.items[i], count_run, survey);
    layout_free(&layout);
    memset(survey->next_page, 0, sizeof survey->next_page);
    survey->found->is_partial |= process_heap->has_unknown_blocks;
    for (size_t i = 0, count = process_heap->blocks.slots.count; i < count; i++) {
        const struct block *block = &process_heap->blocks.slots.items[i];
        const uint64_t ends[] = {block->address >> survey->page_bits, last_page_of(survey, block)};

        if (block->stack_total) {
            count_block(survey, size_class(block->size), process_heap, block);
            count_block(survey, CLASSES, process_heap, block);
        }
        for (size_t n = 0; n < 2 && !process_heap->has_unknown_blocks; n++)
            if (ends[n] >= next_page) {
                judge_page(survey, ends[n], block, block + (count - i));
                next_page = ends[n] + 1;
            }
    }
}

void heap_pages(const struct heap_analysis *analysis, struct calls *calls, struct heap_pages *pages)
{
    const struct live_heap *heap = &analysis->state->live_heap;
    struct survey survey = {heap, pages,
                            .pins = array_alloc(heap->stack_totals.count, sizeof(struct pins))};

    *pages = (struct heap_pages){.pins = {calls, .keeps_parts = true}};
    if (!calls_check(calls, survey.pins))
        return;
    for (size_t i = 0; i < heap->process_count; i++)
        if (replay_counts(analysis->state, &heap->process_heaps[i]))
            survey_process(&survey, &heap->process_heaps[i]);
    FOR_EACH_STACK_TOTAL (at, heap) {
        struct pins pins = survey.pins[at - heap->stack_totals.items];

        shares_add(&pages->pins, &at->origin,
                   (uint64_t[SHARE_VALUES]){pins.pages, pins.blocks, pins.bytes});
    }
    pages->page_size = MAX(pages->page_size, USUAL_PAGE_SIZE);
    shares_sort(&pages->pins);
    free(survey.pins);
}
