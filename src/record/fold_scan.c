/* Reads a run of records, and passes on only what outlasts it. Most spans end, and most addresses
 * are used again, within one segment. */
#include "config.h"

#include "carry/thread.h"
#include "record/fold_thread.h"

#define NESTED_SPANS 256
#define COUNTER_SLOTS 16

struct scan_memory {
    const uint8_t *counters[COUNTER_SLOTS];
    struct nested_span {
        uint64_t name;
        const uint8_t *record;
    } spans[NESTED_SPANS];
    struct call_filter filter;
};

struct scan {
    struct fold_thread *thread;
    const struct record_run *run;
    struct scan_memory *memory; /* null if every event is to be passed on */
    const uint8_t *last;        /* record */
    uint32_t count;
    size_t depth;
    bool has_counters, has_calls;
};

bool record_to_event(const uint8_t *record, uint64_t words[RECORD_MAX_WORDS],
                     struct carry_event *event)
{
    const uint8_t *payload = record + RECORD_HEAD;
    uint8_t type = record[RECORD_TYPE] & ~RECORD_UNCONFIRMED;

    if (!is_named_type(type) && !is_heap_type(type))
        return false;
    size_t size = record_payload_size(record), count = size / 8;
    if (type == RECORD_NAMED_TEXT && size) {
        count = *payload++;
        size--;
    }
    if (count > MIN(RECORD_MAX_WORDS, size / 8))
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = load_host64(payload + 8 * i);
    *event = (struct carry_event){.code = load_host32(record + RECORD_CODE),
                                  .type = type,
                                  .word_count = (uint8_t)count,
                                  .words = words,
                                  .tail = payload + 8 * count,
                                  .tail_size = size - 8 * count};
    return true;
}

/* One that is out of its thread's order must be the process's alone. */
static void pass_on(const struct scan *scan, const uint8_t *record, bool is_in_order)
{
    uint64_t words[RECORD_MAX_WORDS];
    const struct carry_event *begin = NULL;
    struct carry_event event;

    if (!record_to_event(record, words, &event))
        return;
    event.time = run_time(scan->run, record);
    event.thread = scan->thread->carried;
    if (!is_in_order || carry_take_own(&event, &begin))
        queue_event(scan->thread, &event, begin);
}

static void pass_on_spans(struct scan *scan)
{
    for (size_t i = 0; i < scan->depth; i++)
        pass_on(scan, scan->memory->spans[i].record, true);
    scan->depth = 0;
}

/* Before an event that the calls so far must not be replaced across. */
static void filter_calls(struct scan *scan)
{
    if (scan->has_calls)
        calls_filter(&scan->memory->filter, scan->thread, scan->run->scale);
    scan->has_calls = false;
}

/* Takes named events that are plain instants, counters met before, or spans that nest. */
static const uint8_t *take_spans(struct scan *scan, const uint8_t *at)
{
    const struct code_cache codes = thread_state_of(scan->thread->carried)->codes;
    struct nested_span *bottom = scan->memory->spans, *top = bottom + scan->depth;
    const uint8_t *end = scan->run->end, *last = scan->last;
    const uint8_t **counters = scan->memory->counters;
    uint32_t count = scan->count;

    for (; (size_t)(end - at) >= RECORD_HEAD && at[RECORD_TYPE] == RECORD_NAMED; count++) {
        uint32_t code = load_host32(at + RECORD_CODE);
        const struct code_info *info = &codes.infos[code & codes.mask];
        size_t payload = load_host32(at + RECORD_SIZE);

        if (unlikely(info->code != code || (info->purpose && info->purpose != PURPOSE_COUNTER) ||
                     payload > (size_t)(end - at) - RECORD_HEAD))
            break;
        if (info->kind == LITL_KIND_BEGIN) {
            if (unlikely(top == bottom + NESTED_SPANS))
                break;
            *top++ = (struct nested_span){info->name, at};
        } else if (info->kind == LITL_KIND_COUNTER) {
            const uint8_t **slot = &counters[code % COUNTER_SLOTS];

            if (unlikely(!*slot || load_host32(*slot + RECORD_CODE) != code))
                break;
            *slot = at;
        } else if (info->kind == LITL_KIND_END) {
            if (unlikely(top == bottom || top[-1].name != info->name))
                break;
            top--;
        }
        last = at;
        at += RECORD_HEAD + payload;
    }
    scan->depth = (size_t)(top - bottom);
    scan->count = count;
    scan->last = last;
    return at;
}

/* Most of MPI's calls: its begin need never be open in the carry. */
static bool pass_on_call(struct scan *scan, const uint8_t *end)
{
    const uint8_t *records[] = {scan->memory->spans[scan->depth - 1].record, end};
    uint64_t words[2][RECORD_MAX_WORDS];
    struct carry_event events[2];

    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (!record_to_event(records[i], words[i], &events[i]))
            return false;
        events[i].time = run_time(scan->run, records[i]);
        events[i].thread = scan->thread->carried;
    }
    scan->depth--;
    pass_on_spans(scan);
    filter_calls(scan);
    thread_place_event(&events[0]);
    thread_place_event(&events[1]);
    queue_event(scan->thread, &events[1], &events[0]);
    return true;
}

/* False if it needs to be passed on. */
static bool take_named(struct scan *scan, const uint8_t *record, const struct code_info *info)
{
    struct scan_memory *memory = scan->memory;

    if (info->purpose == PURPOSE_COUNTER) {
        const uint8_t **slot = &memory->counters[info->code % COUNTER_SLOTS];

        if (*slot && load_host32(*slot + RECORD_CODE) != info->code)
            pass_on(scan, *slot, false);
        *slot = record;
        return scan->has_counters = true;
    }
    if (info->purpose)
        return info->purpose == PURPOSE_MPI && info->kind == LITL_KIND_END && scan->depth &&
               memory->spans[scan->depth - 1].name == info->name && pass_on_call(scan, record);
    if (info->kind == LITL_KIND_BEGIN) {
        if (scan->depth == NESTED_SPANS)
            pass_on_spans(scan);
        memory->spans[scan->depth++] = (struct nested_span){info->name, record};
    } else if (info->kind == LITL_KIND_END) {
        if (!scan->depth || memory->spans[scan->depth - 1].name != info->name)
            return false;
        scan->depth--;
    }
    return true;
}

static void take_any(struct scan *scan, const uint8_t *record)
{
    unsigned type = record[RECORD_TYPE];

    if (is_heap_type(type)) {
        filter_calls(scan);
        pass_on(scan, record, false);
    } else if (is_named_type(type)) {
        const struct code_info info = *code_info(&thread_state_of(scan->thread->carried)->codes,
                                                 load_host32(record + RECORD_CODE));

        if (scan->memory && take_named(scan, record, &info))
            return;
        pass_on_spans(scan);
        if (info.purpose >= PURPOSE_COUNTER)
            filter_calls(scan);
        pass_on(scan, record, true);
    }
}

static void finish(struct scan *scan)
{
    pass_on_spans(scan);
    filter_calls(scan);
    for (size_t i = 0; scan->has_counters && i < COUNTER_SLOTS; i++) {
        if (scan->memory->counters[i])
            pass_on(scan, scan->memory->counters[i], false);
        scan->memory->counters[i] = NULL;
    }
    if (scan->last)
        scan->thread->latest = MAX(scan->thread->latest, run_time(scan->run, scan->last));
}

uint32_t scan_run(struct fold_thread *thread, struct record_run *run)
{
    if (thread->fold->is_observed)
        return summary_scan_run(thread, run);
    /* A thread with few events would spend more on the pages than it saves. */
    if (!thread->memory && run->end - run->at >= 4096)
        thread->memory = fold_allocate(NULL, sizeof *thread->memory);
    struct scan scan = {thread, run, .memory = thread->memory};
    const uint8_t *at = run->at;

    for (size_t size; (size = run_record_size(at, run->end));) {
        const uint8_t *first = at;

        if (scan.memory && at[RECORD_TYPE] == RECORD_NAMED) {
            at = take_spans(&scan, at);
        } else if (scan.memory && is_heap_type(at[RECORD_TYPE])) {
            scan.has_calls = true;
            at = calls_take(&scan.memory->filter, thread, run, at, &scan.count, &scan.last);
        }
        if (at == first) {
            take_any(&scan, scan.last = at);
            scan.count++;
            at += size;
        }
    }
    finish(&scan);
    run->at = at;
    return scan.count;
}

void scan_free_memory(struct fold_thread *thread)
{
    fold_release(NULL, thread->memory, sizeof *thread->memory);
}
