/* The table of blocks. Each process's heaps are replayed, and a block gets its row as it goes. */
#include "config.h"

#include <math.h>

#include "analysis/heap/process_heap.h"
#include "format/meta.h"
#include "output/arrow/reading.h"
#include "read/event_text.h"
#include "read/roles.h"

enum {
    HEAP = THREAD_COLUMNS,
    ADDRESS,
    SIZE,
    USABLE_SIZE,
    WEIGHT,
    TYPE,
    START,
    END,
    DURATION,
    ENDED_BY,
    END_TID,
    REMNANT,
    STACK
};

static const struct column_spec columns[] = {THREAD_COLUMN_SPECS,
                                             [HEAP] = {"heap", COLUMN_NAME, false},
                                             [ADDRESS] = {"address", COLUMN_UINT64, true},
                                             [SIZE] = {"size", COLUMN_INT64, false},
                                             [USABLE_SIZE] = {"usable_size", COLUMN_INT64, false},
                                             [WEIGHT] = {"weight", COLUMN_DOUBLE, true},
                                             [TYPE] = {"type", COLUMN_NAME, false},
                                             [START] = {"start_ns", COLUMN_INT64, true},
                                             [END] = {"end_ns", COLUMN_INT64, false},
                                             [DURATION] = {"duration_ns", COLUMN_INT64, false},
                                             [ENDED_BY] = {"ended_by", COLUMN_NAME, false},
                                             [END_TID] = {"end_tid", COLUMN_INT64, false},
                                             [REMNANT] = {"remnant", COLUMN_FLAG, true},
                                             [STACK] = {"stack", COLUMN_INT64, false}};

enum ending { BY_FREE, BY_FREE_ALL, BY_REALLOC, BY_REUSE };
static const char *const endings[] = {"free", "free_all", "realloc", "reuse"};

/* What a block's slot does not tell. */
struct birth {
    const struct thread *thread;
    int64_t time;
    bool is_remnant, knows_usable;
};

struct followed {
    struct process_heap heap;
    struct blocks_reading *reading;
    int32_t name;
    VEC(struct birth) births; /* by slot */
    struct birth gone;        /* the latest to go, for what is left of it */
};

struct blocks_reading {
    struct table_reading reading;
    const char *wanted; /* null for all heaps */
    struct time_window window;
    size_t awaited; /* live blocks that came before the window's end */

    VEC(struct followed *) heaps;
    struct table by_name; /* by address; the reading itself stands for a heap that is not wanted */
    const char *latest_name;
    struct followed *latest;
    size_t next_heap, next_slot; /* of the blocks that are left at the end */
    bool has_told_of_pause;
};

/* `event` ends it, and may be null. Then `time` is the latest that it may have lasted. */
static void put_block(struct followed *followed, const struct block *block,
                      const litl_event_t *event, int64_t time)
{
    struct blocks_reading *self = followed->reading;
    struct table_reading *reading = &self->reading;
    struct rows *rows = &reading->rows;
    const struct birth *birth = &followed->births.items[block - followed->heap.blocks.slots.items];
    const struct origin *origin = &followed->heap.stack_totals.items[block->stack_total].origin;
    double interval = (double)followed->heap.sample_interval;

    if (birth->time > self->window.last)
        return;
    self->awaited--;
    if (time < self->window.from)
        return;
    if (birth->thread != reading->held)
        reading_hold_thread(reading, birth->thread);
    rows_put_index(rows, HEAP, followed->name);
    rows_put(rows, ADDRESS, (int64_t)block->address);
    if (block->size <= INT64_MAX)
        rows_put(rows, SIZE, (int64_t)block->size);
    if (birth->knows_usable)
        rows_put_positive(rows, USABLE_SIZE, (int64_t)(block->size + block->slack));
    rows_put_double(rows, WEIGHT,
                    interval > 0 && block->size ? -1 / expm1(-(double)block->size / interval) : 1);
    rows_put_name(rows, TYPE, origin->type);
    reading_put_time(reading, START, birth->time);
    rows_put_flag(rows, REMNANT, birth->is_remnant);
    reading_put_stack(reading, STACK, origin->stack);
    if (event) {
        bool is_moved =
            event->kind == LITL_KIND_REALLOC && event->old_address >= block->address &&
            event->old_address - block->address < MAX(block_end(block) - block->address, 1);
        enum ending ending = event->kind == LITL_KIND_FREE       ? BY_FREE
                             : event->kind == LITL_KIND_FREE_ALL ? BY_FREE_ALL
                             : is_moved                          ? BY_REALLOC
                                                                 : BY_REUSE;

        reading_put_time(reading, END, time);
        rows_put(rows, DURATION, time_between(birth->time, time));
        rows_put_index(rows, ENDED_BY, (int32_t)ending);
        if (ending != BY_REUSE)
            rows_put_positive(rows, END_TID, (int64_t)event->thread->tid);
    }
    rows_end_row(rows);
}

static void watch(void *context, struct process_heap *heap, const struct block *block,
                  bool has_come, const litl_event_t *event)
{
    struct followed *followed = context;
    struct blocks_reading *self = followed->reading;
    size_t slot = (size_t)(block - heap->blocks.slots.items);

    if (!reading_check(&self->reading, vec_reserve(&followed->births, slot + 1)) ||
        self->reading.rows.has_failed)
        return;
    if (!has_come) {
        followed->gone = followed->births.items[slot];
        put_block(followed, block, event, event->time);
        return;
    }
    /* What a mapping keeps after a part is unmapped or mapped over. */
    bool is_remnant = event->kind == LITL_KIND_FREE || block->address != event->address ||
                      block->time != event->time;
    followed->births.items[slot] =
        is_remnant
            ? (struct birth){followed->gone.thread, event->time, true, followed->gone.knows_usable}
            : (struct birth){(const struct thread *)event->thread, event->time, false,
                             event->usable_size};
    self->awaited += event->time <= self->window.last;
}

/* Null if that heap is not wanted, or when out of memory. */
static struct followed *follow(struct blocks_reading *self, const char *name)
{
    struct table_reading *reading = &self->reading;
    void *known = table_get(&self->by_name, (uintptr_t)name);

    if (known)
        return known == self ? NULL : known;
    if (self->wanted && !role_names_equal(name, self->wanted)) {
        reading_check(reading, table_put(&self->by_name, (uintptr_t)name, self));
        return NULL;
    }
    struct followed *followed = calloc(1, sizeof *followed);
    if (!reading_check(reading, followed && vec_push(&self->heaps, followed))) {
        free(followed);
        return NULL;
    }
    followed->reading = self;
    followed->name = dictionary_index(rows_dictionary(&reading->rows, HEAP), name);
    process_heap_open(&followed->heap, reading->process, name, &reading->filter, INT64_MIN);
    followed->heap.watch = watch;
    followed->heap.watcher = followed;
    return reading_check(reading, !followed->heap.has_failed &&
                                      table_put(&self->by_name, (uintptr_t)name, followed))
               ? followed
               : NULL;
}

static void note_pause(struct blocks_reading *self)
{
    if (!self->has_told_of_pause)
        report_note(&self->reading.report,
                    "recording was paused: blocks freed meanwhile have no end, or a late one");
    self->has_told_of_pause = true;
}

/* These two give whether any are left. */
static bool enter_events(struct blocks_reading *self)
{
    for (size_t i = 0; i < STEP_EVENTS; i++) {
        const litl_event_t *event = cursor_next_mixed(&self->reading.cursor);

        if (!event || (event->time > self->window.last && !self->awaited))
            return false;
        if (!event_is_heap(event)) {
            if (role_of(event->name) == ROLE_PAUSED)
                note_pause(self);
            continue;
        }
        if (event->name != self->latest_name)
            self->latest = follow(self, self->latest_name = event->name);
        if (!self->latest)
            continue;
        process_heap_enter(&self->latest->heap, event);
        if (unlikely(self->latest->heap.has_failed))
            return reading_check(&self->reading, false);
    }
    return true;
}

static bool put_live_blocks(struct blocks_reading *self)
{
    cursor_clear(&self->reading.cursor);
    if (self->next_heap == self->heaps.count || self->reading.rows.has_failed)
        return false;
    struct followed *followed = self->heaps.items[self->next_heap];
    const struct blocks *blocks = &followed->heap.blocks;
    int64_t end = reading_facts(&self->reading, self->reading.process)->end;

    for (size_t i = 0; i < STEP_EVENTS && self->next_slot < blocks->slots.count; i++) {
        const struct block *block = &blocks->slots.items[self->next_slot++];

        if (block->address)
            put_block(followed, block, NULL, end == INT64_MIN ? INT64_MAX : end);
    }
    if (self->next_slot == blocks->slots.count) {
        self->next_heap++;
        self->next_slot = 0;
    }
    return true;
}

static void forget_process(struct table_reading *reading)
{
    struct blocks_reading *self = (struct blocks_reading *)reading;

    VEC_FOR_EACH (followed, &self->heaps) {
        process_heap_close(&followed->heap);
        free(followed->births.items);
        free(followed);
    }
    free(self->heaps.items);
    memset(&self->heaps, 0, sizeof self->heaps);
    table_free(&self->by_name, NULL);
    self->latest_name = NULL;
    self->awaited = self->next_heap = self->next_slot = 0;
}

static bool step(struct table_reading *reading)
{
    struct blocks_reading *self = (struct blocks_reading *)reading;

    if (enter_events(self) || put_live_blocks(self))
        return true;
    forget_process(reading);
    if (!reading_next_process(reading))
        return false;
    self->window = reading_window(reading);
    if (trace_set_defines(&reading->process, 1, DEFINES_HEAP))
        reading_open_process(reading, INT64_MIN);
    if (reading->process->info.sample_interval)
        report_note(&reading->report,
                    "allocations were sampled: multiply counts and sizes by the column weight");
    return true;
}

static void start(struct table_reading *reading)
{
    struct blocks_reading *self = (struct blocks_reading *)reading;

    if (reading->heap ? strcmp(reading->heap, "*") != 0 : reading->trace->has_malloc)
        self->wanted = reading->heap ? roles_find_heap(&reading->trace->set, reading->heap)
                                     : role_definitions[ROLE_MALLOC_HEAP].name;
    reading_list_threads(reading);
    reading_list_names(reading, HEAP, DEFINES_HEAP, DEFINES_HEAP);
    reading_list_names(reading, TYPE, DEFINES_TYPE, DEFINES_TYPE);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        dictionary_index(rows_dictionary(&reading->rows, ENDED_BY), endings[i]);
}

int blocks_check_heap(const struct arrow_trace *trace, const char *heap, struct report *report)
{
    const char *wanted = roles_find_heap(&trace->set, heap);
    struct dictionary names = {0};
    text_bytes_t list = {0};
    bool is_found = !strcmp(heap, "*") || trace->is_share;

    VEC_FOR_EACH (process, &trace->set.processes)
        for (size_t i = 0; !is_found && i < process->definitions.capacity; i++) {
            const struct definition *each = process->definitions.slots[i].value;
            size_t known = names.offsets.count;

            if (!each || each->kind != DEFINES_HEAP)
                continue;
            is_found = role_names_equal(each->name, wanted);
            if (dictionary_index(&names, each->name) >= 0 && names.offsets.count > known &&
                texts_add_bytes(&list, ", ", known ? 2 : 0))
                texts_add_bytes(&list, each->name, strlen(each->name));
        }
    int result =
        is_found
            ? 0
            : report_failure(report, EINVAL, "there is no heap \"%s\"; the trace has %.*s", heap,
                             list.count ? (int)list.count : 4, list.count ? list.items : "none");
    dictionary_free(&names);
    free(list.items);
    return result;
}

const struct table_kind blocks_table = {
    "blocks",       columns,      COUNT_OF(columns),      .size = sizeof(struct blocks_reading),
    .start = start, .step = step, .close = forget_process};
