/* A thread and the name of a call, for a worker whose set has them at other addresses. */
#ifndef ANALYSIS_WAITS_PACKED_CALLS_H
#define ANALYSIS_WAITS_PACKED_CALLS_H

#include "base/workers.h"
#include "read/trace_set.h"

/* A name may be null. */
static inline void packed_put_name(struct packet *packet, const char *name)
{
    size_t size = name ? strlen(name) + 1 : 0;

    packet_put(packet, &size, sizeof size);
    packet_put(packet, name, size);
}

/* It adds to the set, so other threads must be done with theirs. False when out of memory. */
static inline bool packed_take_name(struct packet *packet, struct trace_set *set, const char **name)
{
    size_t size;

    *name = NULL;
    return packet_take(packet, &size, sizeof size) &&
           (!size || (*name = trace_set_intern(set, packet_view(packet, size), size - 1)));
}

static inline void packed_put_thread(struct packet *packet, const struct thread *thread)
{
    packet_put(packet, (size_t[]){thread->process->index, thread->number}, 2 * sizeof(size_t));
}

static inline bool packed_take_thread(struct packet *packet, struct trace_set *set,
                                      const struct thread **thread)
{
    size_t place[2];

    if (!packet_take(packet, place, sizeof place))
        return false;
    const struct process *process = set->processes.items[place[0]];
    /* A summary has no table of its threads, whose numbers are mostly their places. */
    for (size_t i = 0, count = process->threads.count; i < count; i++)
        if ((*thread = process->threads.items[(place[1] + i) % count])->number == place[1])
            return true;
    return false;
}

static inline void packed_put_call(struct packet *packet, const struct thread *thread,
                                   const char *name)
{
    packed_put_thread(packet, thread);
    packed_put_name(packet, name);
}

static inline bool packed_take_call(struct packet *packet, struct trace_set *set,
                                    const struct thread **thread, const char **name)
{
    return packed_take_thread(packet, set, thread) && packed_take_name(packet, set, name);
}

#endif
