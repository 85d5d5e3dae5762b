/* Reads a run of records, and passes on only what outlasts it. Most spans end, and most addresses
 * are used again, within one segment. */
#include "config.h"

#include "carry/thread.h"
#include "record/define.h"
#include "record/fold_thread.h"

#define NESTED_SPANS 256
#define COUNTER_SLOTS 16
#define MOST_CALLS 5376 /* a segment of frees */
#define ADDRESS_BITS 12

#define FREE_SIZE (RECORD_HEAD + 8)
#define ALLOC_SIZE (RECORD_HEAD + (size_t)8 * (HEAP_STACK + 1))

enum call_form { CALL_GONE, CALL_FREE, CALL_ALLOC, CALL_MOVED };

/* An allocation or a free. A reallocation is both. */
struct call {
    uint64_t address;
    uint32_t offset;  /* of its record in the run */
    uint16_t partner; /* the one before it at its address, if that has none itself; or 0 */
    uint16_t form;
};

struct scan_memory {
    const uint8_t *counters[COUNTER_SLOTS];
    struct nested_span {
        uint64_t name;
        const uint8_t *record;
    } spans[NESTED_SPANS];
    uint16_t by_address[1 << ADDRESS_BITS]; /* it may hold anything */
    struct call calls[1 + MOST_CALLS];
    uint16_t left[MOST_CALLS + 1];
    uint64_t times[MOST_CALLS];
};

struct scan {
    struct fold_thread *thread;
    const struct record_run *run;
    struct scan_memory *memory; /* null if every event is to be passed on */
    const uint8_t *last;        /* record */
    uint32_t count;
    size_t depth, call_count;
    uint32_t heap; /* of the calls; 0 until one has been met */
    bool has_counters;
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

ALWAYS_INLINE struct carry_brief brief_of(const struct scan *scan, const struct call *call,
                                          uint64_t time)
{
    /* No branch could predict the form. A free has only its first word. */
    uint32_t if_free = 0 - (uint32_t)(call->form == CALL_FREE);
    const uint8_t *size = scan->run->at + call->offset + RECORD_HEAD + (size_t)8 * (call->form - 1);

    return (struct carry_brief){(int64_t)time,
                                call->address,
                                (uint32_t)load_host64(size) | if_free,
                                (uint32_t)load_host64(size + (8 & ~if_free)),
                                scan->heap,
                                scan->thread->carried->number};
}

static void pass_on_calls(struct scan *scan)
{
    struct scan_memory *memory = scan->memory;
    struct queue_part *part;
    size_t count = 0;

    if (!scan->call_count)
        return;
    for (size_t i = 1; i <= scan->call_count; i++) {
        memory->left[count] = (uint16_t)i;
        count += memory->calls[i].form != CALL_GONE;
    }
    scan->call_count = 0;
    for (size_t i = 0; i < count; i++)
        memory->times[i] = record_time(scan->run->at + memory->calls[memory->left[i]].offset);
    if (scan->run->scale)
        scale_convert(scan->run->scale, memory->times, count);

    const struct scan own = *scan; /* no store can change a copy */
    for (size_t i = 0; i < count && (part = queue_reserve(own.thread, 1));) {
        size_t taken = MIN(count - i, part->capacity - part->count);
        struct carry_brief *to = part->items + part->count;

        part->count += taken;
        own.thread->queue.count += taken;
        for (size_t end = i + taken; i < end; i++)
            *to++ = brief_of(&own, &memory->calls[memory->left[i]], memory->times[i]);
    }
}

/* Of an address's calls that alternate, only the last one or two are left. Whole pairs go, so what
 * is left still alternates with other threads' calls as far as all did. */
ALWAYS_INLINE void add_call(struct scan_memory *memory, size_t number, uint64_t address,
                            size_t offset, unsigned form)
{
    struct call *calls = memory->calls;
    uint16_t *slot = &memory->by_address[address * 0x9e3779b97f4a7c15u >> (64 - ADDRESS_BITS)];
    size_t last = *slot & (0 - (size_t)(*slot < number));

    *slot = (uint16_t)number;
    last &= 0 - (size_t)((calls[last].address == address) &
                         ((calls[last].form == CALL_FREE) != (form == CALL_FREE)));
    size_t first = calls[last].partner, if_pair = 0 - (size_t)(first != 0);
    calls[first].form = calls[last & if_pair].form = CALL_GONE;
    size_t partner = last & ~if_pair;
    calls[number] = (struct call){address, (uint32_t)offset, (uint16_t)partner, (uint16_t)form};
}

/* A record's code, its type and the low bytes of its size, as one load gives them. */
static uint64_t head_of(uint32_t code, unsigned type, size_t size)
{
    uint8_t record[RECORD_HEAD];

    record_put_head(record, 0, code, type, size - RECORD_HEAD);
    return load_host64(record + RECORD_CODE);
}

ALWAYS_INLINE bool is_brief(uint64_t address, uint64_t size)
{
    return address && size < CARRY_BRIEF_LIMIT;
}

/* Takes the usual records of `scan->heap` that start before `stop`. */
static const uint8_t *take_calls(struct scan *scan, const uint8_t *at)
{
    const uint64_t free_head = head_of(scan->heap, RECORD_FREE, FREE_SIZE),
                   alloc_head = head_of(scan->heap, RECORD_ALLOC, ALLOC_SIZE);
    const uint8_t *start = scan->run->at, *last = scan->last;
    const size_t first = scan->call_count;
    const uint8_t *end = at + MIN((size_t)(scan->run->end - at), (MOST_CALLS - first) * FREE_SIZE);
    struct scan_memory *memory = scan->memory;
    size_t number = first;

    while ((size_t)(end - at) >= ALLOC_SIZE) {
        uint64_t head = load_host64(at + RECORD_CODE), address = load_host64(at + RECORD_HEAD);
        size_t payload = load_host32(at + RECORD_SIZE), is_alloc = payload >> 4 & 1;

        if (unlikely(head != (is_alloc ? alloc_head : free_head) || payload > 0xff || !address ||
                     (load_host64(at + RECORD_HEAD + 8) & (0 - (uint64_t)is_alloc)) >=
                         CARRY_BRIEF_LIMIT))
            break;
        add_call(memory, ++number, address, (size_t)(at - start), CALL_FREE + (unsigned)is_alloc);
        last = at;
        at += RECORD_HEAD + payload;
    }
    scan->count += (uint32_t)(number - first);
    scan->call_count = number;
    scan->last = last;
    return at;
}

static bool choose_heap(struct scan *scan, uint32_t code)
{
    const struct definition *definition = code == scan->heap ? NULL : define_get(code);

    if (definition && definition->key.role != ROLE_MAPPING_HEAP) {
        pass_on_calls(scan);
        scan->heap = code;
    }
    return code && code == scan->heap;
}

/* False if it needs to be queued whole. */
static bool take_call(struct scan *scan, const uint8_t *record, size_t size)
{
    unsigned type = record[RECORD_TYPE];
    bool moves = type == RECORD_REALLOC;
    const uint8_t *words = record + RECORD_HEAD + (size_t)8 * moves;
    size_t offset = (size_t)(record - scan->run->at);

    if (type == RECORD_FREE ? size < FREE_SIZE || !load_host64(words)
                            : type > RECORD_FREE || size != ALLOC_SIZE + (size_t)8 * moves ||
                                  !is_brief(load_host64(words), load_host64(words + 8)))
        return false;
    if (!choose_heap(scan, load_host32(record + RECORD_CODE)))
        return false;
    if (scan->call_count + 2 > MOST_CALLS)
        pass_on_calls(scan);
    if (moves && load_host64(words - 8))
        add_call(scan->memory, ++scan->call_count, load_host64(words - 8), offset, CALL_FREE);
    add_call(scan->memory, ++scan->call_count, load_host64(words), offset,
             type == RECORD_FREE ? CALL_FREE : CALL_ALLOC + moves);
    return true;
}

/* Takes named events that are plain instants, or that nest. */
static const uint8_t *take_spans(struct scan *scan, const uint8_t *at)
{
    const struct code_cache codes = thread_state_of(scan->thread->carried)->codes;
    struct nested_span *bottom = scan->memory->spans, *top = bottom + scan->depth;
    const uint8_t *end = scan->run->end, *last = scan->last;
    uint32_t count = scan->count;

    for (; (size_t)(end - at) >= RECORD_HEAD && at[RECORD_TYPE] == RECORD_NAMED; count++) {
        uint32_t code = load_host32(at + RECORD_CODE);
        const struct code_info *info = &codes.infos[code & codes.mask];
        size_t payload = load_host32(at + RECORD_SIZE);

        if (unlikely(info->code != code || info->purpose ||
                     payload > (size_t)(end - at) - RECORD_HEAD))
            break;
        if (info->kind == LITL_KIND_BEGIN) {
            if (unlikely(top == bottom + NESTED_SPANS))
                break;
            *top++ = (struct nested_span){info->name, at};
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
        return false;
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

static void take_any(struct scan *scan, const uint8_t *record, size_t size)
{
    unsigned type = record[RECORD_TYPE];

    if (is_heap_type(type)) {
        if (scan->memory && take_call(scan, record, size))
            return;
        pass_on_calls(scan);
        pass_on(scan, record, false);
    } else if (is_named_type(type)) {
        const struct code_info info = *code_info(&thread_state_of(scan->thread->carried)->codes,
                                                 load_host32(record + RECORD_CODE));

        if (scan->memory && take_named(scan, record, &info))
            return;
        pass_on_spans(scan);
        if (info.purpose >= PURPOSE_COUNTER)
            pass_on_calls(scan);
        pass_on(scan, record, true);
    }
}

static void finish(struct scan *scan)
{
    pass_on_spans(scan);
    pass_on_calls(scan);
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
        unsigned type = at[RECORD_TYPE];

        take_any(&scan, scan.last = at, size);
        scan.count++;
        at += size;
        if (is_heap_type(type) && scan.heap)
            at = take_calls(&scan, at);
        else if (type == RECORD_NAMED && scan.memory)
            at = take_spans(&scan, at);
    }
    finish(&scan);
    run->at = at;
    return scan.count;
}

void scan_free_memory(struct fold_thread *thread)
{
    fold_release(NULL, thread->memory, sizeof *thread->memory);
}
