/* Adds up the CPU time of each stack, process by process. */
#include "config.h"

#include "analysis/cpu/cpu_profile.h"

#include <stdlib.h>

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

/* `places` has the number of each total, plus 1. */
static bool count_event(struct cpu_profile *profile, struct table *places, struct process *process,
                        const litl_event_t *event, unsigned operation)
{
    uint64_t key = (uint64_t)operation << 32 | event->stack, time = event->values->u;
    uintptr_t place = (uintptr_t)table_get(places, key);

    if (!profile->totals.count)
        profile->first_time = profile->last_time = event->time;
    if (!place) {
        const struct cpu_total total = {.origin = {process, labels[operation], event->stack, 0}};

        if (!vec_push(&profile->totals, total) ||
            !table_put(places, key, (void *)(place = profile->totals.count)))
            return false;
    }
    struct cpu_total *total = &profile->totals.items[place - 1];
    total->samples += operation == CPU_SAMPLE;
    profile->samples += operation == CPU_SAMPLE;
    add(&total->nanoseconds, time);
    add(operation == CPU_SAMPLE   ? &profile->sampled
        : operation == CPU_KERNEL ? &profile->kernel
                                  : &profile->unsampled,
        time);
    profile->first_time = MIN(profile->first_time, event->time);
    profile->last_time = MAX(profile->last_time, event->time);
    return true;
}

bool cpu_profile_count(struct cpu_profile *profile, struct table *places, const litl_event_t *event)
{
    unsigned operation = operation_of(event);

    return !operation ||
           count_event(profile, places, ((const struct thread *)event->thread)->process, event,
                       operation);
}

static bool read_process(void *context, void *part, const struct process_task *task,
                         struct selection *range)
{
    struct process *process = task->process;
    struct table places = {0};
    bool has_memory = selection_start(range, process->threads.items, process->threads.count);

    (void)context;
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
