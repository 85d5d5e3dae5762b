/* Shares the span of a loop of tests or probes between the polls and the code around them. */
#include "config.h"

#include "analysis/waits/work_sweep.h"

#define POLL_SITES_MAX 64 /* of one loop */

void polls_end_single_call(struct sweep *sweep)
{
    if (sweep->poll_ns > 0 && innermost(sweep))
        charge(sweep, (struct charge){WORK_SPAN, *innermost(sweep), .ns = sweep->poll_ns});
    sweep->poll_ns = 0;
    sweep->poll_samples.count = 0;
}

const uint64_t *polls_time_inside(const litl_event_t *event)
{
    for (size_t i = 0; i < event->field_count; i++)
        if (event->fields[i].type == LITL_FIELD_INT &&
            !strcmp(event->fields[i].name, mpi_field_name(MPI_FIELD_INSIDE)))
            return &event->values[i].u;
    return NULL;
}

/* The polls are taken to be spread evenly over the run, and the rest
 * of it is as if it were not there. A loop's last span also has the polls of its other sites. */
void polls_end_run(struct sweep *sweep, struct place_in_code place, uint64_t inside)
{
    const struct place_in_code *outer = innermost(sweep);
    double whole = (double)MAX(ns_between(sweep->poll_start, sweep->now), 1), left = whole;
    size_t kept = 0;

    sweep->has_failed |=
        !vec_push(&sweep->polls, ((struct charge){WORK_SPAN, place, .ns = (double)inside}));
    for (size_t i = 0; i < sweep->polls.count; i++) {
        struct charge polls = sweep->polls.items[i];
        double ns = MIN(polls.ns, left);

        charge(sweep, (struct charge){WORK_SPAN, polls.place, .ns = sweep->poll_ns * ns / whole});
        left -= ns;
        if ((polls.ns -= ns) > 0 && kept < POLL_SITES_MAX)
            sweep->polls.items[kept++] = polls;
    }
    sweep->polls.count = kept;
    double between = sweep->poll_ns * left / whole;
    charge(sweep, outer ? (struct charge){WORK_SPAN, *outer, .ns = between}
                        : (struct charge){WORK_BETWEEN, place, place, between});
    VEC_FOR_EACH (sample, &sweep->poll_samples)
        if (!outer || outer->is_vague)
            charge(sweep,
                   (struct charge){WORK_SAMPLED, sample.place, .ns = sample.ns * left / whole});
    sweep->poll_ns = 0;
    sweep->poll_samples.count = 0;
}
