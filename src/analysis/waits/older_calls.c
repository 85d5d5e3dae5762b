/* An attach does not see the MPI call that a thread is inside already. But such a call spins, so
 * the thread's CPU samples show it. */
#include "config.h"

#include <strings.h>

#include "analysis/waits/last_state.h"
#include "base/path.h"
#include "format/cpu_events.h"
#include "read/stacks.h"

void older_call_take(struct thread_state *thread, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);

    if (definition->operation != CPU_SAMPLE || !event->stack)
        return;
    thread->last_sample = (struct entered_span){.stack = event->stack, .start = event->time};
    if (!thread->first_sample.stack)
        thread->first_sample = thread->last_sample;
}

/* Null unless it is one of MPI's, in C or Fortran. */
static const char *call_name(const char *function)
{
    function += function && (*function == 'P' || *function == 'p');
    return function && !strncasecmp(function, "MPI_", 4) ? function : NULL;
}

/* The outermost one. The function that a site imports says most: a library may have no symbols. */
static struct entered_span find_call(struct calls *calls, const struct thread *thread,
                                     struct entered_span sample)
{
    struct stack_walk walk = stack_walk_start(thread->process, sample.stack);
    const char *inner = NULL;

    for (size_t depth = 0; depth < 1024 && stack_walk_step(&walk); depth++) {
        const struct unfolded *frame = calls_unfold_site(calls, thread->process, walk.site);
        const struct place *place = frame && walk.site ? walk.site->place : NULL;
        const char *called = place && depth ? call_name(place->callee) : NULL;

        if (called || (inner && frame)) {
            sample.name = called ? called : inner;
            sample.site = frame->items[0];
        }
        /* The program's own functions may have such names too. */
        const struct location *own = frame ? frame->items[frame->count - 1] : NULL;
        inner = own && strstr(path_base(own->module), "libmpi") ? call_name(own->function) : NULL;
    }
    return sample;
}

bool older_call_add(struct thread_state *thread, struct calls *calls)
{
    struct thread_place *place = &thread->place;

    if (thread->rank || !thread->last_sample.stack)
        return true;
    struct entered_span last = find_call(calls, place->thread, thread->last_sample);
    struct entered_span first = find_call(calls, place->thread, thread->first_sample);
    if (!last.name)
        return true;
    if (first.name && first.site == last.site)
        last.start = first.start;
    last.stack = 0;
    place->is_in_older_call = true;
    place->since = last.start;
    return vec_push(&place->inside, last);
}
