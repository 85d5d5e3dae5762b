/* Lists and decodes page samples. */
#include "config.h"

#include "read/page_samples.h"

#include <stdlib.h>

#include "read/chunk.h"
#include "read/walk.h"

#define NAME_BYTES_MAX 8192

struct decoding {
    struct page_sample *sample;
    unsigned page_bits;
    uint64_t page_limit; /* no mapping or run ends later, so their addresses do not wrap */
    uint64_t mapped_until, resident_until; /* in pages */
    const char *last_path;
    bool is_malformed;
};

static int report_problem(struct process *process, size_t index, const char *problem,
                          struct report *report)
{
    const struct chunk_ref *chunk = &process->page_chunks.items[index];

    walk_report_to(report, process, chunk->offset, chunk->size, problem, "the page sample in it");
    return 1;
}

/* Leaves the chunk in `sample->bytes`, and its facts in the sample. */
static int load(struct page_sample *sample, struct process *process, size_t index,
                struct report *report)
{
    const struct chunk_ref *chunk = &process->page_chunks.items[index];
    uint64_t facts[PAGES_FACT_COUNT] = {0};

    if (!vec_reserve(&sample->bytes, CHUNK_HEAD_SIZE + (size_t)chunk->size + COLUMN_SLACK))
        return report_no_memory(report);
    const char *problem = walk_read(process, chunk->offset, chunk->size, sample->bytes.items);
    if (problem)
        return report_problem(process, index, problem, report);
    const uint8_t *at = sample->bytes.items + CHUNK_HEAD_SIZE, *end = at + chunk->size;
    for (struct meta_item item; meta_next(&at, end, &item) && item.tag < PAGES_POLICY;)
        if (item.tag < PAGES_FACT_COUNT && !facts[item.tag])
            facts[item.tag] = item.number;
    if (!facts[PAGES_NUMBER] || !page_size_is_valid(facts[PAGES_PAGE_SIZE]))
        return report_problem(process, index, CHUNK_MALFORMED, report);
    sample->page_size = facts[PAGES_PAGE_SIZE];
    sample->node_stride = facts[PAGES_NODE_STRIDE];
    sample->info = (struct page_sample_info){
        .chunk = index,
        .number = facts[PAGES_NUMBER],
        .time = sync_time(&process->line, (int64_t)facts[PAGES_TIME]),
        .is_earlier = process->kept.has_from && (int64_t)facts[PAGES_TIME] < process->kept.from,
        .cause = facts[PAGES_CAUSE] && facts[PAGES_CAUSE] < PAGES_PERIODIC
                     ? (enum page_sample_cause)facts[PAGES_CAUSE]
                     : PAGES_PERIODIC,
        .flags = (unsigned)facts[PAGES_FLAGS],
        .duration = facts[PAGES_DURATION],
        .resident = facts[PAGES_RESIDENT],
        .resident_anonymous = facts[PAGES_RESIDENT_ANONYMOUS],
        .resident_file = facts[PAGES_RESIDENT_FILE],
        .resident_shared = facts[PAGES_RESIDENT_SHARED],
        .swapped = facts[PAGES_SWAPPED],
        .page_tables = facts[PAGES_TABLES],
        .hugetlb = facts[PAGES_HUGETLB]};
    return 0;
}

static int compare_infos(const void *left, const void *right)
{
    const struct page_sample_info *a = left, *b = right;

    return a->time != b->time       ? (a->time > b->time) - (a->time < b->time)
           : a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                    : (a->chunk > b->chunk) - (a->chunk < b->chunk);
}

/* Rings and summaries repeat samples. One from before the kept part is for want of any other. */
static void drop_needless(struct page_sample_list *list)
{
    struct page_sample_info *infos = list->infos.items;
    size_t kept = 0;

    for (size_t i = 0; i < list->infos.count; i++) {
        if (kept && (infos[kept - 1].number == infos[i].number || infos[kept - 1].is_earlier))
            kept--;
        infos[kept++] = infos[i];
    }
    list->infos.count = kept;
}

int page_samples_list(struct page_sample_list *list, struct process *process, struct report *report)
{
    struct page_sample sample = {0};
    int result = 0;

    *list = (struct page_sample_list){0};
    for (size_t i = 0; result >= 0 && i < process->page_chunks.count; i++)
        if (!(result = load(&sample, process, i, report)) && !vec_push(&list->infos, sample.info))
            result = report_no_memory(report);
    page_sample_free(&sample);
    vec_sort(&list->infos, compare_infos);
    drop_needless(list);
    return MIN(result, 0);
}

void page_samples_free_list(struct page_sample_list *list)
{
    free(list->infos.items);
    *list = (struct page_sample_list){0};
}

/* Numbers that an item lacks are 0. */
static uint64_t take_number(struct decoding *decoding, const uint8_t **at, const uint8_t *end)
{
    uint64_t number = 0;

    if (*at < end && (*at = varint_get(*at, &number)) > end)
        decoding->is_malformed = true;
    return number;
}

/* Moves `*until` over a gap and some pages. */
static bool advance(struct decoding *decoding, uint64_t *until, uint64_t gap, uint64_t count)
{
    uint64_t room = decoding->page_limit - *until;

    if ((decoding->is_malformed |= !count || gap > room || count > room - gap))
        return false;
    *until += gap + count;
    return true;
}

static bool take_mapping(struct decoding *decoding, const struct meta_item *item)
{
    const uint8_t *at = item->data, *end = at + item->size;
    uint64_t gap = take_number(decoding, &at, end), count = take_number(decoding, &at, end);
    uint64_t kind = take_number(decoding, &at, end), flags = take_number(decoding, &at, end);
    uint64_t offset = take_number(decoding, &at, end);

    if (!advance(decoding, &decoding->mapped_until, gap, count))
        return true;
    return vec_push(
        &decoding->sample->mappings,
        ((struct page_mapping){.start = (decoding->mapped_until - count) << decoding->page_bits,
                               .end = decoding->mapped_until << decoding->page_bits,
                               .kind = (enum page_mapping_kind)MIN(kind, PAGES_IN_SEVERAL),
                               .flags = (unsigned)flags & ~(unsigned)PAGES_SAME_PATH,
                               .path = flags & PAGES_SAME_PATH ? decoding->last_path : NULL,
                               .file_offset = offset << decoding->page_bits}));
}

static bool take_runs(struct decoding *decoding, const struct meta_item *item)
{
    struct page_sample *sample = decoding->sample;
    unsigned bits = decoding->page_bits;
    uint64_t until = 0;

    for (const uint8_t *at = item->data, *end = at + item->size; at < end;) {
        uint64_t head = take_number(decoding, &at, end), count = head >> PAGES_RUN_FLAG_BITS;
        uint64_t gap = head & PAGES_RUN_HAS_GAP ? take_number(decoding, &at, end) : 0;
        uint64_t holes = head & PAGES_RUN_HAS_HOLES ? take_number(decoding, &at, end) : 0;
        bool has_node = head & PAGES_RUN_HAS_NODE;
        uint64_t node = has_node ? take_number(decoding, &at, end) : 0;

        if (!advance(decoding, &until, gap, count) ||
            (decoding->is_malformed |=
             holes >= count || node >= PAGES_MAX_NODES || until - count < decoding->resident_until))
            return true;
        decoding->resident_until = until;
        if (has_node)
            sample->node_count = MAX(sample->node_count, (unsigned)node + 1);
        if (!vec_push(
                &sample->runs,
                ((struct page_run){(until - count) << bits, until << bits, (count - holes) << bits,
                                   has_node ? node : PAGES_NO_NODE, head & PAGES_RUN_HUGE})))
            return false;
    }
    return true;
}

/* Moves the text over the last byte of its item's head, which makes room for a zero. */
static const char *take_text(const struct meta_item *item)
{
    size_t size = MIN(item->size, NAME_BYTES_MAX);
    char *text = memmove((char *)(uintptr_t)item->data - 1, item->data, size);

    text[size] = '\0';
    return *text ? text : NULL;
}

static void take_of_thread(struct decoding *decoding, struct page_thread *thread,
                           const struct meta_item *item)
{
    const uint8_t *at = item->data, *end = at + item->size;

    if (item->tag == PAGES_STACK) {
        thread->stack_start = take_number(decoding, &at, end);
        uint64_t size = take_number(decoding, &at, end);
        thread->stack_end = thread->stack_start + MIN(size, UINT64_MAX - thread->stack_start);
    } else if (item->tag == PAGES_AFFINITY) {
        thread->affinity =
            (struct processor_set){(uint8_t *)(uintptr_t)at, MIN(item->size, MAX_PROCESSORS / 8)};
    } else if (item->tag == PAGES_PROCESSOR) {
        thread->processor = item->number < MAX_PROCESSORS ? (int32_t)item->number : -1;
    } else if (item->tag == PAGES_CPU_TIME) {
        thread->cpu_time = item->number;
    } else if (item->tag == PAGES_THREAD_NAME) {
        thread->name = take_text(item);
    }
}

/* False when out of memory. */
static bool take_item(struct decoding *decoding, const struct meta_item *item)
{
    struct page_sample *sample = decoding->sample;
    struct page_mapping *mapping =
        sample->mappings.count ? &sample->mappings.items[sample->mappings.count - 1] : NULL;

    if (item->tag == PAGES_MAPPING)
        return take_mapping(decoding, item);
    if (item->tag == PAGES_RUNS)
        return take_runs(decoding, item);
    if (item->tag == PAGES_TID)
        return vec_push(&sample->threads,
                        ((struct page_thread){.tid = item->number, .processor = -1}));
    if (item->tag == PAGES_POLICY) {
        struct page_policy *policy = mapping ? &mapping->policy : &sample->policy;
        const uint8_t *at = item->data, *end = at + item->size;

        policy->mode = (unsigned)take_number(decoding, &at, end);
        policy->nodes = take_number(decoding, &at, end);
    } else if (mapping && item->tag == PAGES_PATH) {
        decoding->last_path = mapping->path = take_text(item);
    } else if (mapping && item->tag == PAGES_MAPPING_HUGE) {
        mapping->huge = MIN(item->number, mapping->end - mapping->start);
    } else if (sample->threads.count) {
        take_of_thread(decoding, &sample->threads.items[sample->threads.count - 1], item);
    }
    return true;
}

int page_sample_read(struct page_sample *sample, struct process *process,
                     const struct page_sample_info *info, struct report *report)
{
    size_t index = info->chunk;

    sample->mappings.count = sample->runs.count = sample->threads.count = sample->node_count = 0;
    sample->policy = (struct page_policy){0};
    int result = load(sample, process, index, report);
    if (result)
        return result;
    struct decoding decoding = {.sample = sample,
                                .page_bits = (unsigned)__builtin_ctzll(sample->page_size),
                                .page_limit = UINT64_MAX / sample->page_size};
    const uint8_t *at = sample->bytes.items + CHUNK_HEAD_SIZE;
    const uint8_t *end = at + process->page_chunks.items[index].size;
    for (struct meta_item item; !decoding.is_malformed && meta_next(&at, end, &item);)
        if (!take_item(&decoding, &item))
            return report_no_memory(report);
    if (!decoding.is_malformed && at == end) {
        page_sample_sum_mappings(sample);
        return 0;
    }
    sample->mappings.count = sample->runs.count = sample->threads.count = 0;
    return report_problem(process, index, CHUNK_MALFORMED, report);
}

void page_sample_free(struct page_sample *sample)
{
    free(sample->mappings.items);
    free(sample->runs.items);
    free(sample->threads.items);
    free(sample->bytes.items);
    *sample = (struct page_sample){0};
}
