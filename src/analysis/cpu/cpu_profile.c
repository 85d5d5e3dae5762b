/* Adds up the CPU time of each stack, one process at a time. */
#include "config.h"

#include "analysis/cpu/cpu_profile.h"

#include <stdlib.h>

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

bool cpu_profile_read(struct cpu_profile *profile, const struct trace_set *input,
                      struct filter *filter)
{
    struct selection selection;
    uint64_t most = 0;
    bool has_memory = true;

    selection_init(&selection, filter, input, false);
    for (size_t i = 0; has_memory && i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];
        struct table places = {0};
        uint64_t time = 0;

        has_memory = selection_start(&selection, process->threads.items, process->threads.count);
        for (const litl_event_t *event; has_memory && (event = selection_next(&selection));) {
            unsigned operation = operation_of(event);

            if (operation) {
                has_memory = count_event(profile, &places, process, event, operation);
                add(&time, event->values->u);
            }
        }
        if (places.count && time >= most) {
            most = time;
            profile->busiest = process;
        }
        table_free(&places, NULL);
    }
    cursor_free(&selection.cursor);
    return has_memory;
}

void cpu_profile_free(struct cpu_profile *profile)
{
    free(profile->totals.items);
}
