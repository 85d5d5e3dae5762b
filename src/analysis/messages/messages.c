/* Gives each thread's MPI events to postings.c, and notes where a rank's calls are missing. */
#include "config.h"

#include <errno.h>

#include "analysis/messages/postings.h"

static struct mpi_thread *find_thread(struct messages *messages, const struct thread *thread)
{
    struct mpi_thread *own = table_get(&messages->threads, (uintptr_t)thread);

    if (!own && (own = table_add(&messages->threads, (uintptr_t)thread, sizeof *own)))
        *own = (struct mpi_thread){thread,
                                   .rank = ranks_of_process(&messages->ranks, thread->process)};
    return messages->latest = own;
}

const struct traced_call *messages_outer(const struct messages *messages,
                                         const struct traced_call *call)
{
    const call_stack_t *calls = &messages->latest->calls;

    return call->has_begin || !calls->count ? call : &calls->items[calls->count - 1];
}

int messages_take(struct messages *messages, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    const struct thread *thread = (const struct thread *)event->thread;
    struct mpi_thread *own = messages->latest;
    enum role role = definition ? ROLE_NONE : role_of(event->name);

    if (definition ? definition->tracer != TRACER_MPI : role != ROLE_PAUSED && role != ROLE_RESUMED)
        return 0;
    if ((!own || own->thread != thread) && !(own = find_thread(messages, thread)))
        return -ENOMEM;
    if (!own->rank)
        return 0;
    own->rank->is_cut |= event->time > own->rank->gap;
    if (!definition) {
        own->rank->is_paused |= role == ROLE_PAUSED;
        own->rank->was_paused = true;
        return 0;
    }
    struct traced_call *call = call_decode(&messages->decoder, &own->calls, event);
    if (!call)
        return -ENOMEM;
    postings_take(messages, event, call);
    if (messages->on_call)
        messages->on_call(messages->channels.context, own->rank, event, call);
    return messages->channels.has_failed ? -ENOMEM : 0;
}

int messages_open(struct messages *messages, const struct trace_set *set,
                  const struct filter *filter, message_fn *function, void *context)
{
    *messages = (struct messages){.channels = {&messages->ranks, function, .context = context},
                                  .decoder = mpi_decoder()};
    return ranks_find(&messages->ranks, set, filter) ? 0 : -ENOMEM;
}

int messages_read(struct messages *messages, struct report *report,
                  const volatile sig_atomic_t *stop)
{
    struct report own = {report->function, report->context, .hints = report->hints};
    struct cursor cursor = {.report = &own};
    bool is_damaged = false;
    int result = 0;

    for (size_t i = 0; i < messages->ranks.list.count; i++)
        VEC_FOR_EACH (thread, &messages->ranks.list.items[i].process->threads)
            result = result || !cursor_add(&cursor, thread, INT64_MIN, false) ? -ENOMEM : 0;
    for (const litl_event_t *event;
         !result && !(stop && *stop) && (event = cursor_next_mixed(&cursor));) {
        if (unlikely(own.trouble) && !is_damaged) {
            is_damaged = true;
            messages_cut(messages);
        }
        result = messages_take(messages, event);
    }
    cursor_free(&cursor);
    if (own.trouble)
        messages_cut(messages);
    if (!result && !(stop && *stop))
        messages_finish(messages);
    return own.lacked_memory ? -ENOMEM : result;
}

void messages_cut(struct messages *messages)
{
    for (size_t i = 0; i < messages->ranks.list.count; i++)
        messages->ranks.list.items[i].is_cut = true;
}

void messages_end_events(struct messages *messages)
{
    for (size_t i = 0; i < messages->ranks.list.count; i++)
        messages->ranks.list.items[i].is_cut |= messages->ranks.list.items[i].gap != INT64_MAX ||
                                                messages->ranks.list.items[i].is_paused;
    channels_end_postings(&messages->channels);
}

void messages_finish(struct messages *messages)
{
    messages_end_events(messages);
    channels_finish(&messages->channels);
}

static void free_thread(void *value)
{
    free(((struct mpi_thread *)value)->calls.items);
    free(((struct mpi_thread *)value)->started.items);
    free(value);
}

void messages_free(struct messages *messages)
{
    table_free(&messages->threads, free_thread);
    call_decoder_free(&messages->decoder);
    channels_free(&messages->channels);
    ranks_free(&messages->ranks);
}
