/* Adds up the CPU time of each stack, process by process. */
#include "config.h"

#include "analysis/cpu/cpu_profile.h"

#include <stdlib.h>

#include "analysis/filter/summary_scope.h"
#include "analysis/parts/per_process.h"
#include "format/cpu_events.h"

static const char *const labels[] = {[CPU_KERNEL] = "(kernel)",
                                     [CPU_UNSAMPLED] = "(not sampled)",
                                     [CPU_OTHER_THREADS] = "(threads not sampled)"};

/* 0 unless it is one of the tracer's, in the shape that its header promises. */
static unsigned operation_of(const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);

    return definition && definition->tracer == TRACER_CPU &&
                   definition->operation < COUNT_OF(labels) && event->field_count &&
                   event->fields->type == LITL_FIELD_UINT
               ? definition->operation
               : 0;
}

static void add(uint64_t *sum, uint64_t time)
{
    *sum += MIN(time, UINT64_MAX - *sum);
}

/* The part's origin lacks its label. `places` has the number of each total, plus 1. */
static bool count_part(struct cpu_profile *profile, struct table *places, unsigned operation,
                       struct cpu_total part, int64_t first, int64_t last)
{
    uint64_t key = (uint64_t)operation << 32 | part.origin.stack;
    uintptr_t place = (uintptr_t)table_get(places, key);

    profile->first_time = profile->totals.count ? MIN(profile->first_time, first) : first;
    profile->last_time = profile->totals.count ? MAX(profile->last_time, last) : last;
    part.origin.type = labels[operation];
    if (!place && (!vec_push(&profile->totals, (struct cpu_total){.origin = part.origin}) ||
                   !table_put(places, key, (void *)(place = profile->totals.count))))
        return false;
    struct cpu_total *total = &profile->totals.items[place - 1];
    total->samples += operation == CPU_SAMPLE ? part.samples : 0;
    profile->samples += operation == CPU_SAMPLE ? part.samples : 0;
    add(&total->nanoseconds, part.nanoseconds);
    add(operation == CPU_SAMPLE   ? &profile->sampled
        : operation == CPU_KERNEL ? &profile->kernel
                                  : &profile->unsampled,
        part.nanoseconds);
    return true;
}

bool cpu_profile_count(struct cpu_profile *profile, struct table *places, const litl_event_t *event)
{
    unsigned operation = operation_of(event);

    if (!operation)
        return true;
    struct origin origin = {((const struct thread *)event->thread)->process, NULL, event->stack, 0};
    return count_part(profile, places, operation, (struct cpu_total){origin, 1, event->values->u},
                      event->time, event->time);
}

bool cpu_profile_read_summary(struct cpu_profile *profile, struct process *process,
                              struct selection *range)
{
    struct totals_reader reader = {process, range->cursor.report,
                                   .wanted = TOTALS_BIT(THREAD) | TOTALS_BIT(SAMPLES)};
    struct table places = {0};
    bool has_memory = true, wants_thread = false;
    int64_t first = 0, last = 0;

    for (const uint64_t *row; has_memory && (row = totals_next(&reader));)
        if (reader.table == TOTALS_THREAD) {
            wants_thread = summary_thread(range->filter, process, row);
            first = totals_time(process, row[THREAD_ROW_FIRST_SAMPLE]);
            last = totals_time(process, row[THREAD_ROW_LAST_SAMPLE]);
        } else if (wants_thread && row[SAMPLES_OPERATION] - 1 < COUNT_OF(labels) - 1) {
            struct cpu_total part = {{process, NULL, (uint32_t)row[SAMPLES_STACK], 0},
                                     row[SAMPLES_COUNT],
                                     row[SAMPLES_TIME]};

            has_memory =
                count_part(profile, &places, (unsigned)row[SAMPLES_OPERATION], part, first, last);
        }
    table_free(&places, NULL);
    return totals_close(&reader) && has_memory;
}

static bool read_process(void *context, void *part, const struct process_task *task,
                         struct selection *range)
{
    struct process *process = task->process;
    struct table places = {0};

    (void)context;
    if (process->kept.is_summary)
        return cpu_profile_read_summary(part, process, range);
    bool has_memory = selection_start(range, process->threads.items, process->threads.count);
    for (const litl_event_t *event; has_memory && (event = selection_next(range));)
        has_memory = cpu_profile_count(part, &places, event);
    table_free(&places, NULL);
    return has_memory;
}

struct cpu_job {
    struct cpu_profile *profile;
    uint64_t most; /* the time of the busiest */
};

static bool combine_process(void *context, void *part, struct process *process)
{
    struct cpu_job *job = context;
    struct cpu_profile *profile = job->profile;
    const struct cpu_profile *own = part;
    uint64_t time = 0;

    if (!own->totals.count)
        return true;
    profile->first_time =
        profile->busiest ? MIN(profile->first_time, own->first_time) : own->first_time;
    profile->last_time =
        profile->busiest ? MAX(profile->last_time, own->last_time) : own->last_time;
    profile->samples += own->samples;
    add(&profile->sampled, own->sampled);
    add(&profile->kernel, own->kernel);
    add(&profile->unsampled, own->unsampled);
    VEC_FOR_EACH (total, &own->totals) {
        add(&time, total.nanoseconds);
        if (!vec_push(&profile->totals, total))
            return false;
    }
    if (time >= job->most) {
        job->most = time;
        profile->busiest = process;
    }
    return true;
}

static void free_process(void *context, void *part)
{
    (void)context;
    cpu_profile_free(part);
}

bool cpu_profile_read(struct cpu_profile *profile, struct trace_set *input, struct filter *filter)
{
    return per_process_run(&(struct per_process){input, filter, &(struct cpu_job){profile, 0},
                                                 sizeof *profile, .read = read_process,
                                                 .combine = combine_process,
                                                 .free_part = free_process},
                           true);
}

void cpu_profile_free(struct cpu_profile *profile)
{
    free(profile->totals.items);
}
