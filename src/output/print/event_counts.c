/* Counts events, and what their allocations stand for. */
#include "output/print/event_counts.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/filter/summary_scope.h"
#include "format/record.h"
#include "output/print/totals.h"

double event_weight(const litl_event_t *event)
{
    uint64_t interval = event->thread->process->sample_interval;

    if (likely(!interval) || !event->size ||
        (event->kind != LITL_KIND_ALLOC && event->kind != LITL_KIND_REALLOC) ||
        role_of(event->name) != ROLE_MALLOC_HEAP)
        return 1;
    return -1 / expm1(-(double)event->size / (double)interval);
}

void tally_add(struct tally *sum, const struct tally *part)
{
    sum->count += part->count;
    sum->blocks += part->blocks;
    sum->bytes += part->bytes;
    sum->is_sampled |= part->is_sampled;
}

/* Both give null when out of memory. */
static struct tally *find_tally(struct event_counts *counts, litl_kind_t kind, uint32_t code,
                                const char *name)
{
    uint64_t identity = event_has_code(&(litl_event_t){.kind = kind}) ? code : (uintptr_t)name;
    struct tally *tally = table_get(&counts->events, identity << 5 | kind);

    if (!tally && (tally = table_add(&counts->events, identity << 5 | kind, sizeof *tally))) {
        *tally = (struct tally){.kind = kind, .code = code, .name = name};
        counts->trouble.was_paused |= role_of(name) == ROLE_PAUSED || role_of(name) == ROLE_RESUMED;
    }
    return tally;
}

static uint64_t *find_thread(struct event_counts *counts, uint64_t key)
{
    uint64_t *count = table_get(&counts->threads, key);

    return count ? count : table_add(&counts->threads, key, sizeof *count);
}

static void count_allocation(struct event_counts *counts, struct tally *tally,
                             const litl_event_t *event)
{
    if (likely(event->address)) {
        double weight = event_weight(event);

        tally_add(tally, &(struct tally){.blocks = weight,
                                         .bytes = weight * (double)event->size,
                                         .is_sampled = weight != 1});
    } else if (event->size) {
        counts->trouble.failed++;
        counts->trouble.largest_failed = MAX(counts->trouble.largest_failed, event->size);
    }
}

static bool count_events(void *part, struct selection *selection)
{
    struct event_counts *counts = part;
    const litl_thread_info_t *thread = NULL;
    uint64_t *in_thread = NULL;

    for (const litl_event_t *event; (event = selection_next(selection));) {
        if (event->kind == LITL_KIND_FLUSH) {
            counts->flushes++;
            counts->flush_total += event->values->u;
            counts->flush_longest = MAX(counts->flush_longest, event->values->u);
        }
        if (event->kind == LITL_KIND_FLUSH || event->kind == LITL_KIND_LOST)
            continue;
        struct tally *tally = find_tally(counts, event->kind, event->code, event->name);
        if (event->thread != thread)
            in_thread = find_thread(counts, (uintptr_t)(thread = event->thread));
        if (!tally || !in_thread)
            return false;
        if (!counts->count++)
            counts->first = event->time;
        counts->last = event->time;
        tally->count++;
        ++*in_thread;
        if (event->kind == LITL_KIND_ALLOC || event->kind == LITL_KIND_REALLOC)
            count_allocation(counts, tally, event);
    }
    return true;
}

static bool add_tables(struct event_counts *sum, const struct event_counts *part)
{
    for (size_t i = 0; i < part->events.capacity; i++) {
        const struct tally *more = part->events.slots[i].value;
        struct tally *tally = more ? find_tally(sum, more->kind, more->code, more->name) : NULL;

        if (tally)
            tally_add(tally, more);
        else if (more)
            return false;
    }
    for (size_t i = 0; i < part->threads.capacity; i++) {
        const uint64_t *more = part->threads.slots[i].value;
        uint64_t *count = more ? find_thread(sum, part->threads.slots[i].key) : NULL;

        if (count)
            *count += *more;
        else if (more)
            return false;
    }
    return true;
}

static bool add_counts(void *to, const void *from)
{
    struct event_counts *sum = to;
    const struct event_counts *part = from;

    if (part->count) {
        sum->first = sum->count ? MIN(sum->first, part->first) : part->first;
        sum->last = sum->count ? MAX(sum->last, part->last) : part->last;
    }
    sum->count += part->count;
    sum->flushes += part->flushes;
    sum->flush_total += part->flush_total;
    sum->flush_longest = MAX(sum->flush_longest, part->flush_longest);
    sum->trouble.failed += part->trouble.failed;
    sum->trouble.largest_failed = MAX(sum->trouble.largest_failed, part->trouble.largest_failed);
    return add_tables(sum, part);
}

static void free_part(void *part)
{
    event_counts_free(part);
}

/* Null if it has no definition, or when out of memory. */
static struct tally *find_stored_tally(struct event_counts *counts, const struct process *process,
                                       const uint64_t *row, bool *has_memory)
{
    static const litl_kind_t coded_kinds[] = {LITL_KIND_REGULAR, LITL_KIND_RAW, LITL_KIND_PACKED};
    static const litl_kind_t heap_kinds[] = {LITL_KIND_ALLOC,         LITL_KIND_REALLOC,
                                             LITL_KIND_FREE,          LITL_KIND_REGION_ADD,
                                             LITL_KIND_REGION_REMOVE, LITL_KIND_FREE_ALL};
    const struct definition *definition = table_get(&process->definitions, row[EVENTS_CODE]);
    uint64_t place = row[EVENTS_TYPE] - RECORD_ALLOC;
    bool is_of_heap = place < COUNT_OF(heap_kinds);

    if (row[EVENTS_TYPE] <= RECORD_PACKED) {
        struct tally *coded =
            find_tally(counts, coded_kinds[row[EVENTS_TYPE]], (uint32_t)row[EVENTS_CODE], "");

        *has_memory = coded;
        return coded;
    }
    if (!definition || (!is_of_heap && (definition->kind < LITL_KIND_EVENT ||
                                        definition->kind > LITL_KIND_COUNTER)))
        return NULL;
    struct tally *tally =
        find_tally(counts, is_of_heap ? heap_kinds[place] : (litl_kind_t)definition->kind, 0,
                   definition->name);
    *has_memory = tally;
    return tally;
}

static bool count_summary(struct event_counts *counts, struct process *process,
                          const struct filter *filter)
{
    struct totals_reader reader = {process, &process->input->report,
                                   .wanted = TOTALS_BIT(PROCESS) | TOTALS_BIT(FAILURES) |
                                             TOTALS_BIT(THREAD) | TOTALS_BIT(EVENTS)};
    const struct thread *thread = NULL;
    uint64_t *in_thread = NULL;
    struct tally *tally;
    bool has_memory = true;

    for (const uint64_t *row; has_memory && (row = totals_next(&reader));)
        if (reader.table == TOTALS_PROCESS) {
            counts->flushes += row[RUN_FLUSHES];
            counts->flush_total += row[RUN_FLUSH_TIME];
            counts->flush_longest = MAX(counts->flush_longest, row[RUN_LONGEST_FLUSH]);
        } else if (reader.table == TOTALS_FAILURES && row[FAILURES_LARGEST]) {
            counts->trouble.failed += row[FAILURES_COUNT];
            counts->trouble.largest_failed =
                MAX(counts->trouble.largest_failed, row[FAILURES_LARGEST]);
        } else if (reader.table == TOTALS_THREAD &&
                   (thread = summary_thread(filter, process, row))) {
            int64_t first = totals_time(process, row[THREAD_ROW_FIRST_EVENT]);
            int64_t last = totals_time(process, row[THREAD_ROW_LAST_EVENT]);

            counts->first = counts->count ? MIN(counts->first, first) : first;
            counts->last = counts->count ? MAX(counts->last, last) : last;
            has_memory = (in_thread = find_thread(counts, (uintptr_t)&thread->info));
        } else if (reader.table == TOTALS_EVENTS && thread &&
                   (tally = find_stored_tally(counts, process, row, &has_memory))) {
            tally_add(tally,
                      &(struct tally){.count = row[EVENTS_COUNT],
                                      .blocks = (double)row[EVENTS_BLOCKS],
                                      .bytes = (double)row[EVENTS_BYTES],
                                      .is_sampled = row[EVENTS_BLOCKS] &&
                                                    process->info.sample_interval &&
                                                    role_of(tally->name) == ROLE_MALLOC_HEAP});
            counts->count += row[EVENTS_COUNT];
            *in_thread += row[EVENTS_COUNT];
        }
    return totals_close(&reader) && has_memory;
}

bool event_counts_read(struct event_counts *counts, struct trace_set *input, struct filter *filter)
{
    if (totals_find(input, 0)) {
        VEC_FOR_EACH (process, &input->processes)
            if (process->kept.is_summary && filter_wants_process(filter, process) &&
                !count_summary(counts, process, filter))
                return false;
        return true;
    }
    filter->wants_recorder_events = true;
    return totals_count(
        input, filter,
        &(struct totals){sizeof *counts, counts, count_events, add_counts, free_part});
}

void event_counts_free(struct event_counts *counts)
{
    table_free(&counts->events, free);
    table_free(&counts->threads, free);
}
