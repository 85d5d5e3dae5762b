/* A live heap's totals and peaks after every event, against a model that adds up all its blocks. */
#include "config.h"

#include "analysis/heap/enter.h"
#include "cases.h"
#include "random.h"

enum { PROCESSES = 3, RANKS = 2, STACKS = 4, PAGES = 24, STEPS = 400, PAGE = 4096 };

/* The first two processes are one rank. Entry RANKS of the peaks is for all together. */
static const int rank_of[PROCESSES] = {0, 0, 1};

struct holdings {
    struct amount of[PROCESSES][STACKS];
};

/* A malloc block lies in one page. A mapping is a run of pages from the same step. */
struct page {
    uint64_t step, size;
    uint32_t stack;
};

struct model {
    struct page pages[PROCESSES][PAGES + 1];
    struct peak {
        uint64_t bytes;
        int64_t time;
        struct holdings held;
    } peaks[RANKS + 1];
    uint64_t allocations, unmatched, missed;
};

static struct holdings add_up(const struct model *model)
{
    struct holdings held = {0};

    for (int process = 0; process < PROCESSES; process++)
        for (const struct page *page = model->pages[process]; page < model->pages[process] + PAGES;
             page++)
            if (page->step)
                amount_add(&held.of[process][page->stack],
                           (struct amount){page[1].step != page->step, page->size});
    return held;
}

/* Returns the bytes that are live in all ranks together. */
static uint64_t note_peaks(struct model *model, int64_t time)
{
    struct holdings held = add_up(model);
    uint64_t bytes[RANKS + 1] = {0};

    for (int process = 0; process < PROCESSES; process++)
        for (int stack = 0; stack < STACKS; stack++) {
            bytes[rank_of[process]] += held.of[process][stack].bytes;
            bytes[RANKS] += held.of[process][stack].bytes;
        }
    for (int rank = 0; rank <= RANKS; rank++)
        if (bytes[rank] > model->peaks[rank].bytes)
            model->peaks[rank] = (struct peak){bytes[rank], time, held};
    return bytes[RANKS];
}

/* Whether any of them was in use. */
static bool clear_pages(struct page *pages, uint64_t address, uint64_t count)
{
    bool was_used = false;

    for (struct page *page = pages + address / PAGE - 1; count--; *page++ = (struct page){0})
        was_used |= page->step != 0;
    return was_used;
}

/* Makes up the rest of an event, and enters it in the model. Sizes are few, so that peaks tie. */
static void draw_event(struct model *model, struct page *pages, litl_event_t *event, uint64_t *seed,
                       bool is_mapping)
{
    static const litl_kind_t kinds[] = {LITL_KIND_ALLOC, LITL_KIND_ALLOC, LITL_KIND_REALLOC,
                                        LITL_KIND_FREE, LITL_KIND_FREE};
    uint32_t count = is_mapping ? 1 + random_below(seed, 6) : 1;
    uint64_t size = is_mapping ? PAGE : 16 * (uint64_t)random_below(seed, 4);

    event->kind = kinds[random_below(seed, COUNT_OF(kinds))];
    event->address = PAGE * (uint64_t)(1 + random_below(seed, PAGES - count + 1));
    event->size = count * size;
    if (event->kind == LITL_KIND_FREE) {
        model->unmatched += !clear_pages(pages, event->address, count);
        return;
    }
    if (event->kind == LITL_KIND_REALLOC) {
        event->old_address = PAGE * (uint64_t)(1 + random_below(seed, PAGES - 1));
        event->old_size = is_mapping ? 2 * PAGE : 0;
        model->unmatched += !clear_pages(pages, event->old_address, is_mapping ? 2 : 1);
    }
    event->stack = random_below(seed, STACKS);
    model->allocations++;
    model->missed += clear_pages(pages, event->address, count) && !is_mapping;
    for (uint32_t i = 0; i < count; i++)
        pages[event->address / PAGE - 1 + i] =
            (struct page){(uint64_t)event->time, size, event->stack};
}

static void compare(const struct live_heap *heap, const struct model *model)
{
    struct holdings live = {0}, at_peak = {0}, wanted = add_up(model);
    struct counts counts = live_heap_counts(heap);

    FOR_EACH_STACK_TOTAL(total, heap)
    {
        uint32_t process = total->process_heap, stack = total->origin.stack;
        struct amount own = live_heap_at_own_peak(heap, total);

        amount_add(&live.of[process][stack], total->live);
        amount_add(&at_peak.of[process][stack], live_heap_at_peak(heap, total));
        assert_int_equal(own.bytes, model->peaks[rank_of[process]].held.of[process][stack].bytes);
    }
    assert_memory_equal(&live, &wanted, sizeof live);
    if (heap->level.peak)
        assert_memory_equal(&at_peak, &model->peaks[RANKS].held, sizeof at_peak);
    assert_int_equal(heap->level.peak, model->peaks[RANKS].bytes);
    assert_int_equal(heap->level.peak_time, model->peaks[RANKS].time);
    assert_int_equal(live_heap_sum_of_peaks(heap), model->peaks[0].bytes + model->peaks[1].bytes);
    assert_int_equal(heap->peak_mapped, heap->is_mappings ? model->peaks[RANKS].bytes : 0);
    assert_int_equal(counts.allocated.blocks, model->allocations);
    assert_int_equal(counts.unmatched, model->unmatched);
    assert_int_equal(counts.missed, model->missed);
}

static void compare_history(uint64_t seed, const char *name)
{
    struct trace_set input = {0};
    struct source source = {0};
    struct filter filter = {0};
    struct model model = {0};
    struct live_heap heap;
    struct thread *threads[PROCESSES];

    for (int i = 0; i < PROCESSES; i++) {
        struct process *process = trace_set_new_process(&input, &source);

        assert_non_null(process);
        process->info.rank = rank_of[i];
        assert_non_null(threads[i] = trace_set_thread(process, 0));
    }
    live_heap_open(&heap, &input, &filter, name);
    for (int i = 0; i < PROCESSES; i++)
        heap.process_heaps[i].end = STEPS;
    for (int64_t time = 1; time <= STEPS; time++) {
        uint32_t process = random_below(&seed, PROCESSES);
        litl_event_t event = {.time = time, .thread = &threads[process]->info, .name = name};

        draw_event(&model, model.pages[process], &event, &seed, heap.is_mappings);
        live_heap_enter(&heap, &event);
        assert_int_equal(heap.level.bytes, note_peaks(&model, time));
        compare(&heap, &model);
    }
    live_heap_close(&heap);
    trace_set_free(&input);
}

static void block_totals_match_the_model(__attribute__((unused)) void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        compare_history(seed, "pool");
}

static void mapping_totals_match_the_model(__attribute__((unused)) void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        compare_history(seed, role_definitions[ROLE_MAPPING_HEAP].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(block_totals_match_the_model),
                                       cmocka_unit_test(mapping_totals_match_the_model)};

    return RUN_CASES(tests);
}
