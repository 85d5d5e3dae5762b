/* A job's totals and peaks against a model that adds up all its blocks after every event. They must
 * not depend on how long the rounds are, nor on the threads or workers that share them. */
#include "config.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/heap/results.h"
#include "cases.h"
#include "format/meta.h"
#include "format/pack.h"
#include "format/record.h"
#include "format/writer.h"
#include "random.h"
#include "read/roles.h"

enum { PROCESSES = 5, RANKS = 3, STACKS = 4, PAGES = 24, TICKS = 120, PAGE = 4096, STOPS = 6 };

/* Entry RANKS of the peaks is for all together. */
static const int rank_of[PROCESSES] = {0, 1, 0, 2, 0};

struct stack_amounts {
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
        struct stack_amounts held;
    } peaks[RANKS + 1];
    uint64_t step, allocations, unmatched, missed;
    struct stack_amounts at_ends;
    uint64_t highest[STOPS], level[STOPS]; /* within each part of the run, and after it */
    int64_t times[TICKS];
};

static struct stack_amounts add_up(const struct model *model)
{
    struct stack_amounts held = {0};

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
    struct stack_amounts held = add_up(model);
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

    model->step++;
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
        pages[event->address / PAGE - 1 + i] = (struct page){model->step, size, event->stack};
}

static uint8_t *put_event(uint8_t *to, const litl_event_t *event)
{
    uint64_t words[] = {event->old_address, event->address, event->size, event->stack, 0, 0, 0,
                        event->old_size};
    size_t skip = event->kind != LITL_KIND_REALLOC, size = sizeof words - 8 * skip;

    to = record_put_head(to, (uint64_t)event->time, 1,
                         !skip                           ? RECORD_REALLOC
                         : event->kind == LITL_KIND_FREE ? RECORD_FREE
                                                         : RECORD_ALLOC,
                         size);
    memcpy(to, words + skip, size);
    return to + size;
}

static int write_at(void *fd, uint64_t offset, const void *data, size_t size)
{
    assert_int_equal(pwrite(*(int *)fd, data, size, (off_t)offset), size);
    return 0;
}

static void put_metadata(struct writer *writer, enum chunk_type type, uint8_t *chunk,
                         const uint8_t *end)
{
    chunk_wrap(chunk, type, (size_t)(end - chunk) - CHUNK_HEAD_SIZE);
    writer_append(writer, chunk);
}

static void add_trace(struct trace_set *input, int process, const char *name, struct pack_job *job)
{
    char path[] = "totals.XXXXXX";
    int fd = mkstemp(path);
    struct packer *packer = calloc(1, packer_size());
    uint8_t *chunk = malloc(pack_bound(job->size)), *start = chunk + CHUNK_HEAD_SIZE, *to;
    struct writer writer;

    assert_true(fd >= 0 && packer && chunk);
    writer_init(&writer, write_at, &fd);
    writer.header.id[0] = (uint8_t)(1 + process);
    to = meta_put_number(start, PROCESS_PID, 100 + (uint64_t)process);
    put_metadata(&writer, CHUNK_PROCESS, chunk,
                 meta_put_number(to, PROCESS_RANK, (uint64_t)rank_of[process]));
    put_metadata(&writer, CHUNK_THREAD, chunk, meta_put_number(start, THREAD_NUMBER, 0));
    to = meta_put_number(meta_put_number(start, DEFINITION_ID, 1), DEFINITION_KIND, DEFINES_HEAP);
    put_metadata(&writer, CHUNK_DEFINITIONS, chunk, meta_put_text(to, DEFINITION_NAME, name));
    pack_records(packer, job, chunk);
    writer_append(&writer, chunk);
    assert_int_equal(writer_close(&writer) || close(fd), 0);
    assert_int_equal(trace_set_add_file(input, path), 0);
    assert_int_equal(unlink(path), 0);
    free(packer);
    free(chunk);
}

/* Several processes have events at each tick, so times tie. They start and end at different ticks,
 * and at times only one has events. */
static void make_history(struct model *model, struct trace_set *input, uint64_t seed,
                         const char *name)
{
    static uint8_t records[PROCESSES][TICKS * 3 * 128];
    uint8_t *ends[PROCESSES];
    uint32_t first[PROCESSES], last[PROCESSES];
    uint64_t level = 0;

    for (int i = 0; i < PROCESSES; i++) {
        ends[i] = records[i];
        first[i] = random_below(&seed, TICKS / 3);
        last[i] = i == 1 ? TICKS - 1 : first[i] + random_below(&seed, TICKS - first[i]);
    }
    for (uint32_t tick = 0; tick < TICKS; tick++) {
        size_t stop = tick / (TICKS / STOPS);
        int64_t time = model->times[tick] =
            (tick ? model->times[tick - 1] : 0) + 1 +
            random_below(&seed, 2) * (int64_t)random_below(&seed, 5000);

        model->highest[stop] = MAX(model->highest[stop], level);
        for (int i = 0; i < PROCESSES; i++)
            if (tick == last[i] + 1)
                memset(model->pages[i], 0, sizeof model->pages[i]);
        level = note_peaks(model, time);
        for (int i = 0; i < PROCESSES; i++) {
            uint32_t count = tick == last[i] ? 1
                             : tick < first[i] || tick > last[i] || (tick / 16 % 2 && i != 2)
                                 ? 0
                                 : random_below(&seed, 4);

            while (count--) {
                litl_event_t event = {.time = time};

                draw_event(model, model->pages[i], &event, &seed, !strcmp(name, "mmap"));
                ends[i] = put_event(ends[i], &event);
                level = note_peaks(model, time);
                model->highest[stop] = MAX(model->highest[stop], level);
            }
            if (tick == last[i])
                memcpy(model->at_ends.of[i], add_up(model).of[i], sizeof model->at_ends.of[i]);
        }
        model->level[stop] = level;
    }
    for (int i = 0; i < PROCESSES; i++)
        add_trace(input, i, name,
                  &(struct pack_job){.records = records[i],
                                     .size = (size_t)(ends[i] - records[i]),
                                     .head.span.stream = 1});
}

static void compare_totals(const struct live_heap *heap, const struct model *model)
{
    struct stack_amounts live = {0}, at_peak = {0};

    FOR_EACH_STACK_TOTAL (total, heap) {
        uint32_t process = total->process_heap, stack = total->origin.stack;
        struct amount own = live_heap_at_own_peak(heap, total);

        amount_add(&live.of[process][stack], total->live);
        amount_add(&at_peak.of[process][stack], live_heap_at_peak(heap, total));
        assert_memory_equal(&own, &model->peaks[rank_of[process]].held.of[process][stack],
                            sizeof own);
    }
    assert_memory_equal(&live, &model->at_ends, sizeof live);
    assert_memory_equal(&at_peak, &model->peaks[RANKS].held, sizeof at_peak);
}

static void compare_sums(const struct live_heap *heap, const struct model *model)
{
    struct counts counts = live_heap_counts(heap);
    uint64_t at_peak = 0, at_own_peaks = 0, peaks = 0;

    FOR_EACH_STACK_TOTAL (total, heap) {
        at_peak += live_heap_at_peak(heap, total).bytes;
        at_own_peaks += live_heap_at_own_peak(heap, total).bytes;
    }
    for (int rank = 0; rank < RANKS; rank++)
        peaks += model->peaks[rank].bytes;
    assert_int_equal(at_peak, model->peaks[RANKS].bytes);
    assert_int_equal(at_own_peaks, peaks);
    assert_int_equal(heap->level.peak, model->peaks[RANKS].bytes);
    assert_int_equal(heap->level.peak_time, model->peaks[RANKS].time);
    assert_int_equal(live_heap_sum_of_peaks(heap), peaks);
    assert_int_equal(heap->peak_mapped, heap->is_mappings ? model->peaks[RANKS].bytes : 0);
    assert_int_equal(counts.allocated.blocks, model->allocations);
    assert_int_equal(counts.unmatched, model->unmatched);
    assert_int_equal(counts.missed, model->missed);
}

/* No stack has frames, so there is one site. Workers may sum all but the highest ranks. */
static void compare_rank_sites(const struct heap_analysis *analysis, const struct model *model)
{
    const struct live_heap *heap = &analysis->whole.live_heap;
    struct calls calls = {0};
    rank_sites_t sites = heap_rank_sites(analysis, &calls, &(struct spread){.count = RANKS});
    uint64_t bytes[RANKS] = {0}, sum = 0;

    for (int rank = 0; rank < RANKS; rank++)
        sum += model->peaks[rank].bytes;
    VEC_FOR_EACH (site, &sites) {
        bytes[heap->rank_totals.items[site.rank].process->info.rank] += site.bytes;
        assert_int_equal(site.mean, sum / RANKS);
    }
    for (int rank = 0; rank < RANKS; rank++) {
        size_t higher = 0;

        for (int other = 0; other < RANKS; other++)
            higher += model->peaks[other].bytes >= model->peaks[rank].bytes;
        if (higher <= analysis->whole.scope->detailed_ranks)
            assert_int_equal(bytes[rank], model->peaks[rank].bytes);
    }
    free(sites.items);
    calls_free(&calls);
}

/* A second replay must stop at the very event of the peak, among others of the same time. */
static void compare_blocks_at_peak(const struct replay *whole, const struct model *model)
{
    struct stack_amounts held = {0};
    uint64_t bytes = 0;
    struct replay replay;
    const struct live_heap *heap = &replay.live_heap;

    replay_open(&replay, whole->scope, NULL);
    replay.round.budget = whole->round.budget;
    assert_int_equal(replay_revisit(&replay, whole), 0);
    FOR_EACH_STACK_TOTAL (total, heap) {
        amount_add(&held.of[total->process_heap][total->origin.stack], replay_live(&replay, total));
        bytes += replay_live(&replay, total).bytes;
    }
    if (!heap->input->workers)
        assert_memory_equal(&held, &model->peaks[RANKS].held, sizeof held);
    if (live_heap_is_whole(heap))
        assert_int_equal(bytes, model->peaks[RANKS].bytes);
    replay_close(&replay);
}

static void compare_replay(const struct heap_scope *scope, const struct model *model,
                           uint64_t steps)
{
    struct heap_analysis analysis = {.scope = *scope};
    const struct moment peak = {.kind = MOMENT_PEAK};
    struct replay *replay = analysis_begin(&analysis, &peak);
    struct live_heap *heap = &replay->live_heap;

    replay->round.budget = steps;
    replay->round.thread_work = 0;
    for (size_t stop = 0; stop < STOPS; stop++) {
        heap->highest = heap->level.bytes;
        replay_until(replay, model->times[(stop + 1) * (TICKS / STOPS) - 1]);
        assert_int_equal(heap->highest, model->highest[stop]);
        assert_int_equal(heap->level.bytes, model->level[stop]);
    }
    assert_int_equal(replay_finish(replay), 0);
    if (!scope->input->workers)
        compare_totals(heap, model);
    if (live_heap_is_whole(heap)) {
        compare_sums(heap, model);
        compare_rank_sites(&analysis, model);
    }
    compare_blocks_at_peak(replay, model);
    analysis_close(&analysis);
}

struct history {
    uint64_t seed;
    const char *name;
};

/* Each worker makes the same traces for itself. */
static int compare_on_worker(struct workers *workers, void *context)
{
    static const uint64_t round_steps[] = {1, 3, 16, 1000};
    static pthread_mutex_t buffers = PTHREAD_MUTEX_INITIALIZER; /* those of make_history */
    const struct history *history = context;
    struct trace_set input = {.workers = workers};
    struct filter filter = {0};
    struct model model = {0};

    pthread_mutex_lock(&buffers);
    make_history(&model, &input, history->seed, history->name);
    pthread_mutex_unlock(&buffers);
    struct heap_scope scope = {&input, &filter, .heap = roles_find_heap(&input, history->name),
                               .detailed_ranks = 1 + history->seed / 2 % RANKS};
    for (size_t i = 0; i < COUNT_OF(round_steps); i++) {
        bool has_turn = history->seed % 8 == i;

        for (input.jobs = 1; input.jobs <= 1u + has_turn; input.jobs++)
            if (!workers || history->seed % 4 == i)
                compare_replay(&scope, &model, round_steps[i]);
    }
    trace_set_free(&input);
    return 0;
}

static void compare_history(uint64_t seed, const char *name)
{
    struct history history = {seed, name};
    struct report report = {0};

    compare_on_worker(NULL, &history);
    if (seed < 12)
        assert_int_equal(
            workers_run_threads(2 + (unsigned)(seed % 3), compare_on_worker, &history, &report), 0);
}

static void block_totals_match_the_model(__attribute__((unused)) void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        compare_history(seed, "pool");
}

static void mapping_totals_match_the_model(__attribute__((unused)) void **state)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        compare_history(seed, "mmap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(block_totals_match_the_model),
                                       cmocka_unit_test(mapping_totals_match_the_model)};

    return RUN_CASES(tests);
}
