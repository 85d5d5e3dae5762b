/* Follows the heaps of processes, and thins out their sizes. */
#include "config.h"

#include "output/export/gauges.h"

#define EXACT_STEPS 10000
#define VISIBLE_PART 1000

static struct gauge *find_other_gauge(struct gauges *gauges, const litl_event_t *event)
{
    struct process *process = ((const struct thread *)event->thread)->process;
    size_t number = heap_names_find(&gauges->names, event->name, gauges->export->report);
    uint64_t key = (uint64_t)process->index * HEAPS_MAX + number;
    struct gauge *gauge;

    if (number == HEAPS_MAX)
        return NULL;
    if (!(gauge = table_get(&gauges->by_key, key))) {
        if (!out_check(&gauges->export->out,
                       vec_reserve(&gauges->list, gauges->list.count + 1) &&
                           (gauge = table_add(&gauges->by_key, key, sizeof *gauge))))
            return NULL;
        process_heap_open(&gauge->heap, process, event->name, &gauges->processes, INT64_MIN);
        gauges->list.items[gauges->list.count++] = gauge;
    }
    gauges->latest_heap = event->name;
    return gauges->latest = gauge;
}

ALWAYS_INLINE struct gauge *find_gauge(struct gauges *gauges, const litl_event_t *event)
{
    const struct process *process = ((const struct thread *)event->thread)->process;
    struct gauge *gauge = gauges->latest;

    return likely(gauge && gauges->latest_heap == event->name && gauge->heap.process == process)
               ? gauge
               : find_other_gauge(gauges, event);
}

static struct sample show(struct gauges *gauges, struct gauge *gauge, int64_t time)
{
    if (unlikely(!gauge->name))
        gauge->name = items_own_label(&gauges->export->items, gauge->heap.name, " heap size");
    gauge->shown = gauge->heap.live.bytes;
    return (struct sample){gauge->name, time, LITL_FIELD_UINT, {.u = gauge->shown}, true};
}

void gauges_enter_early(struct gauges *gauges, const litl_event_t *event, bool is_shown)
{
    struct gauge *gauge = find_gauge(gauges, event);

    if (gauge) {
        process_heap_enter(&gauge->heap, event);
        gauge->is_due = is_shown;
    }
}

const struct gauge *gauges_next_due(struct gauges *gauges, size_t *place, int64_t time,
                                    struct sample *sample)
{
    while (*place < gauges->list.count) {
        struct gauge *gauge = gauges->list.items[(*place)++];

        if (!gauge->is_due || trace_set_end_time(gauge->heap.process) < time)
            continue;
        gauge->is_due = false;
        *sample = show(gauges, gauge, time);
        return gauge;
    }
    return NULL;
}

bool gauges_enter(struct gauges *gauges, const litl_event_t *event, bool is_shown,
                  bool is_first_reading, struct sample *sample)
{
    struct gauge *gauge = find_gauge(gauges, event);

    if (!gauge)
        return false;
    uint64_t before = gauge->heap.live.bytes;
    process_heap_enter(&gauge->heap, event);
    uint64_t bytes = gauge->heap.live.bytes;
    if (!is_shown || (bytes == before && gauge->step))
        return false;
    gauge->step++;
    if (is_first_reading) {
        gauge->last_step = gauge->step;
        gauge->peak_step = bytes > gauge->peak ? gauge->step : gauge->peak_step;
        gauge->peak = MAX(gauge->peak, bytes);
        return false;
    }
    if (gauge->step > EXACT_STEPS && gauge->step != gauge->peak_step &&
        gauge->step != gauge->last_step &&
        MAX(bytes, gauge->shown) - MIN(bytes, gauge->shown) < gauge->peak / VISIBLE_PART) {
        gauges->export->omitted[OMITTED_HEAP_STEPS]++;
        return false;
    }
    *sample = show(gauges, gauge, event->time);
    return true;
}

static void close_heap(struct gauges *gauges, struct process_heap *heap)
{
    out_check(&gauges->export->out, !heap->has_failed);
    process_heap_close(heap);
}

void gauges_rewind(struct gauges *gauges)
{
    VEC_FOR_EACH (gauge, &gauges->list) {
        struct process_heap *heap = &gauge->heap;

        close_heap(gauges, heap);
        process_heap_open(heap, heap->process, heap->name, heap->filter, INT64_MIN);
        gauge->step = 0;
    }
}

void gauges_close(struct gauges *gauges)
{
    VEC_FOR_EACH (gauge, &gauges->list)
        close_heap(gauges, &gauge->heap);
    table_free(&gauges->by_key, free);
    free(gauges->list.items);
    table_free(&gauges->names.by_address, NULL);
}
