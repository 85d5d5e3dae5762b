/* Shares a timeline's processes out among the parts of the export. */
#include "config.h"

#include "output/export/parts.h"
#include "output/export/timeline_reading.h"

struct timelines {
    const struct timeline_format *format;
    void *shared;
    VEC(struct process *) wanted;
    struct flows flows;
    struct viewer_ids ids;
    size_t part_count;

    /* For one order. The parts do only the first reading, and the first then takes in the rest. */
    struct timeline_needs needs;
    struct timeline **waiting; /* by part */
};

static int start_part(void *context, struct export *part)
{
    struct timelines *all = context;
    const struct timeline_format *format = all->format;
    struct timeline *timeline = malloc(sizeof *timeline);

    if (!timeline)
        return report_no_memory(part->report);
    *timeline =
        (struct timeline){.processes = all->wanted.items + part->part,
                          .count = all->wanted.count / all->part_count,
                          .tracks = {.format = format, .flows = &all->flows, .ids = &all->ids},
                          .window.has_thread_counters = format->has_thread_counters};
    timeline_use_export(timeline, part);
    if (format->needs_one_order) {
        timeline_read_first(all->waiting[part->part] = timeline, all->needs);
    } else {
        timeline_read_first(timeline, timeline_find_needs(part->filter, timeline->processes, 1));
        format->write_part(all->shared, part, timeline);
        timeline_close(&timeline);
    }
    return 0;
}

static int finish_part(void *context, struct export *part)
{
    struct timelines *all = context;
    struct timeline **waiting = all->waiting;

    if (all->format->finish_part)
        all->format->finish_part(all->shared, part);
    if (!all->format->needs_one_order)
        return 0;
    filter_give_back(part->filter, part->report);
    timeline_use_export(waiting[part->part], part->whole);
    if (part->part) {
        timeline_join(*waiting, waiting[part->part]);
        timeline_close(&waiting[part->part]);
    }
    return 0;
}

/* As the end of a run of one part, so that it has all the threads, and its messages their usual
 * place. */
static int write_joined(void *context, struct export *part)
{
    struct timelines *all = context;

    all->format->write_part(all->shared, part->whole, *all->waiting);
    return 0;
}

static int run_parts(struct export *export, struct timelines *all)
{
    size_t count = all->wanted.count;

    if (export_must_stop(export))
        return 0;
    if (all->format->needs_one_order) {
        all->needs = timeline_find_needs(export->filter, all->wanted.items, count);
        /* Heaps and a window's start are kept in the order of all processes' events. */
        if (!all->needs.is_read_twice || all->needs.has_heaps || export->filter->from.is_set)
            count = count > 0;
    }
    all->part_count = count;
    all->waiting = calloc(count + 1, sizeof(struct timeline *));
    if (!out_check(&export->out, all->waiting))
        return 0;
    int result = parts_run(export, &(struct parts){count, all, start_part, finish_part});
    if (!result && *all->waiting && !export_must_stop(export))
        result = parts_run(export, &(struct parts){1, all, .finish = write_joined});
    for (size_t i = 0; i < count; i++) {
        if (all->waiting[i])
            timeline_use_export(all->waiting[i], export);
        timeline_close(&all->waiting[i]);
    }
    free(all->waiting);
    return result;
}

int timeline_export(struct export *export, const struct timeline_format *format, void *shared)
{
    struct timelines all = {format, .shared = shared};
    struct trace_set *input = export->input;
    struct selection selection;

    export->filter->wants_recorder_events = true;
    selection_init(&selection, export->filter, input, false);
    flows_find(&all.flows, export, &selection,
               format->has_own_records ? FLOWS_BY_ORDER : FLOWS_AS_ARROWS);
    if (format->take_flows)
        format->take_flows(shared, &all.flows);
    out_check(&export->out,
              format->has_no_ids || viewer_ids_assign(&all.ids, input, export->filter));
    VEC_FOR_EACH (process, &input->processes)
        if (filter_wants_process(export->filter, process) &&
            out_check(&export->out, vec_push(&all.wanted, process)))
            export->total += 2 * process->event_count;
    int result = run_parts(export, &all);
    flows_free(&all.flows);
    table_free(&all.ids.changed, NULL);
    free(all.wanted.items);
    return result;
}
