/* litl_heap pages: how the live blocks fill the pages that they touch. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

/* A page with no more than this in use is pinned. */
#define PINNED_BYTES (PAGE_BYTES / 4)

struct pins {
    uint64_t pages, blocks, bytes;
};

struct survey {
    const struct live_heap *live_heap;
    struct {
        struct amount live;
        uint64_t waste, pages;
        uint64_t next_page; /* the first that its blocks have not touched yet */
    } sizes[CLASSES + 1];   /* the last is of all together */
    struct amount runs[CLASSES];
    uint64_t longest_run;
    struct pins *pins;            /* for each stack total */
    const struct block *last_pin; /* it may lie on the next page too */
};

/* Class n is of the sizes above 2^(n-1), up to 2^n. */
static unsigned size_class(uint64_t size)
{
    return class_of(size - (size > 0));
}

static uint64_t class_limit(unsigned class)
{
    return class < 64 ? (uint64_t)1 << class : UINT64_MAX;
}

static uint64_t last_page_of(const struct block *block)
{
    return MAX(block_end(block) - 1, block->address) >> PAGE_BITS;
}

static void count_block(struct survey *survey, unsigned class,
                        const struct process_heap *process_heap, const struct block *block)
{
    struct amount amount = live_heap_weigh(process_heap, block);
    uint64_t first = MAX(block->address >> PAGE_BITS, survey->sizes[class].next_page);
    uint64_t next = MAX(last_page_of(block) + 1, first);

    amount_add(&survey->sizes[class].live, amount);
    survey->sizes[class].waste += amount.blocks * block->slack;
    survey->sizes[class].pages += next - first;
    survey->sizes[class].next_page = next;
}

static void count_run(void *context, struct extent run)
{
    struct survey *survey = context;

    amount_add(&survey->runs[size_class(run.end - run.start)],
               (struct amount){1, run.end - run.start});
    survey->longest_run = MAX(survey->longest_run, run.end - run.start);
}

/* A page goes to the block with the most bytes on it. */
static void judge_page(struct survey *survey, uint64_t page, const struct block *first,
                       const struct block *end)
{
    uint64_t start = page << PAGE_BITS, limit = end_of(start, PAGE_BYTES), used = 0, most = 0;
    const struct block *holder = first;
    size_t count = 0;

    for (const struct block *at = first; at < end && at->address < limit && used <= PINNED_BYTES;
         at++) {
        uint64_t bytes = MAX(MIN(block_end(at), limit), start) - MAX(at->address, start);

        used += bytes;
        count++;
        if (bytes > most) {
            most = bytes;
            holder = at;
        }
    }
    if (used > PINNED_BYTES || holder->size > PINNED_BYTES)
        return;
    survey->pins[holder->stack_total].pages++;
    for (const struct block *at = first; at < first + count; at++)
        if (at->stack_total == holder->stack_total && at != survey->last_pin) {
            survey->last_pin = at;
            survey->pins[at->stack_total].blocks++;
            survey->pins[at->stack_total].bytes += at->size;
        }
}

static void survey_space(struct survey *survey, struct process_heap *process_heap)
{
    struct layout layout;
    uint64_t next_page = 0;

    layout_build(&layout, survey->live_heap, process_heap);
    for (size_t i = 0; i < layout.regions.count; i++)
        layout_visit_free(&layout, &layout.regions.items[i], count_run, survey);
    layout_free(&layout);
    for (size_t i = 0; i <= CLASSES; i++)
        survey->sizes[i].next_page = 0;
    for (size_t i = 0, count = process_heap->blocks.slots.count; i < count; i++) {
        const struct block *block = &process_heap->blocks.slots.items[i];
        const uint64_t ends[] = {block->address >> PAGE_BITS, last_page_of(block)};

        if (block->stack_total) {
            count_block(survey, size_class(block->size), process_heap, block);
            count_block(survey, CLASSES, process_heap, block);
        }
        for (size_t n = 0; n < 2 && !process_heap->sample_interval; n++)
            if (ends[n] >= next_page) {
                judge_page(survey, ends[n], block, block + (count - i));
                next_page = ends[n] + 1;
            }
    }
}

static void put_classes(struct view *view, const struct survey *survey)
{
    static const struct heading sizes[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                           {"blocks", "blocks", UNIT_COUNT},
                                           {"bytes", "bytes", UNIT_BYTES},
                                           {"waste_bytes", "waste", UNIT_BYTES},
                                           {"pages", "pages", UNIT_COUNT}};
    static const struct heading runs[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                          {"runs", "runs", UNIT_COUNT},
                                          {"bytes", "bytes", UNIT_BYTES}};

    view_table(view, "classes", sizes, COUNT_OF(sizes), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (survey->sizes[i].live.blocks) {
            view_row(view, (uint64_t[]){class_limit(i), survey->sizes[i].live.blocks,
                                        survey->sizes[i].live.bytes, survey->sizes[i].waste,
                                        survey->sizes[i].pages});
            view_end_row(view);
        }
    view_end_table(view, 0);
    view_break(view);
    view_say(view, "Runs of free space; the longest is %s", BYTES(survey->longest_run));
    view_number(view, "longest_free_bytes", UNIT_BYTES, survey->longest_run);
    view_table(view, "free_runs", runs, COUNT_OF(runs), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (survey->runs[i].blocks) {
            view_row(view,
                     (uint64_t[]){class_limit(i), survey->runs[i].blocks, survey->runs[i].bytes});
            view_end_row(view);
        }
    view_end_table(view, 0);
}

int command_pages(struct query *query)
{
    static const struct heading headings[] = {{"pages", "pages", UNIT_COUNT},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"bytes", "bytes", UNIT_BYTES}};
    struct view *view = query->view;
    struct shares shares = {.calls = query->calls, .keeps_parts = true};
    int result = query_visit(query);

    if (result)
        return result;
    const struct replay *state = query->analysis->state;
    struct survey survey = {
        .live_heap = &state->live_heap,
        .pins = must_alloc(state->live_heap.stack_totals.count, sizeof(struct pins))};
    bool is_sampled = false;
    for (size_t i = 0; i < state->live_heap.process_count; i++)
        if (replay_counts(state, &state->live_heap.process_heaps[i])) {
            survey_space(&survey, &state->live_heap.process_heaps[i]);
            is_sampled |= state->live_heap.process_heaps[i].sample_interval;
        }
    FOR_EACH_STACK_TOTAL(stack_total, &state->live_heap)
    {
        struct pins pins = survey.pins[stack_total - state->live_heap.stack_totals.items];

        shares_add(&shares, &stack_total->origin,
                   (uint64_t[SHARE_VALUES]){pins.pages, pins.blocks, pins.bytes});
    }

    uint64_t pages = survey.sizes[CLASSES].pages, bytes = survey.sizes[CLASSES].live.bytes;
    if (is_sampled)
        notes_add(&view->notes, "only the pages of the sampled blocks are counted.");
    view_number(view, "page_size", UNIT_BYTES, PAGE_BYTES);
    view_number(view, "pages", UNIT_COUNT, pages);
    view_number(view, "pinned_pages", UNIT_COUNT, shares.totals[0]);
    view_say(view, "Live blocks %s: %s on %s page%s of %s", analysis_when(query->analysis).text,
             BYTES(bytes), COUNT(pages), PLURAL(pages), BYTES(PAGE_BYTES));
    put_classes(view, &survey);
    view_break(view);
    view_say(view, "Pages pinned by small blocks that fill a quarter or less: %s (%s)",
             COUNT(shares.totals[0]), BYTES(shares.totals[0] * PAGE_BYTES));
    command_shares(view, "pinning_sites", &shares, headings, COUNT_OF(headings), query->limit,
                   true);
    shares_free(&shares);
    free(survey.pins);
    return 0;
}
