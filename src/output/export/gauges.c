/* Follows the heaps of processes, and thins out their sizes. */
#include "config.h"

#include "output/export/gauges.h"

#define EXACT_STEPS 10000
#define VISIBLE_PART 1000

void gauges_open(struct gauges *gauges, struct export *export)
{
    *gauges = (struct gauges){.export = export};
}

static struct gauge *find_other_gauge(struct gauges *gauges, const litl_event_t *event)
{
    struct process *process = ((const struct thread *)event->thread)->process;
    size_t number = heap_names_find(&gauges->names, event->name, &process->input->report);
    uint64_t key = (uint64_t)process->index * HEAPS_MAX + number;
    struct gauge *gauge;

    if (number == HEAPS_MAX)
        return NULL;
    if (!(gauge = table_get(&gauges->by_key, key))) {
        if (!out_check(&gauges->export->out,
                       vec_reserve(&gauges->list, gauges->list.count + 1) &&
                           (gauge = table_add(&gauges->by_key, key, sizeof *gauge))))
            return NULL;
        gauge->name = items_own_label(&gauges->export->items, event->name, " heap size");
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
        *sample = (struct sample){
            gauge->name, time, LITL_FIELD_UINT, {.u = gauge->shown = gauge->heap.live.bytes}, true};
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
    *sample = (struct sample){
        gauge->name, event->time, LITL_FIELD_UINT, {.u = gauge->shown = bytes}, true};
    return true;
}

void gauges_rewind(struct gauges *gauges, bool forgets)
{
    for (size_t i = 0; i < gauges->list.count; i++) {
        struct process_heap *heap = &gauges->list.items[i]->heap;

        out_check(&gauges->export->out, !heap->has_failed);
        process_heap_close(heap);
        if (!forgets)
            process_heap_open(heap, heap->process, heap->name, heap->filter, INT64_MIN);
        gauges->list.items[i]->step = 0;
    }
    if (forgets) {
        table_free(&gauges->by_key, free);
        gauges->list.count = 0;
    }
    gauges->latest = NULL;
}

void gauges_close(struct gauges *gauges)
{
    gauges_rewind(gauges, true);
    free(gauges->list.items);
    table_free(&gauges->names.by_address, NULL);
}
