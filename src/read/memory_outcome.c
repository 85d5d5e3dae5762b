/* Keeps a process's limits and readings as interned structs, which a node's ranks share. */
#include "config.h"

#include "read/memory_outcome.h"

#include "base/workers.h"

const struct memory_outcome *memory_outcome_of(const struct process *process)
{
    static const struct memory_outcome none;

    return process->outcome.memory ? process->outcome.memory : &none;
}

bool memory_load_limits(struct process *process, const struct meta_item *item)
{
    struct memory_limits limits;

    memory_take_item(item, &limits, sizeof limits);
    if (!process->limits || memcmp(process->limits, &limits, sizeof limits) != 0)
        process->limits = trace_set_intern(process->input, &limits, sizeof limits);
    return process->limits;
}

bool memory_load_outcome(struct process *process, const struct meta_item *item)
{
    if (item->tag < OUTCOME_MEMORY_BEFORE || item->tag > OUTCOME_REFUSAL)
        return true;
    struct memory_outcome memory = *memory_outcome_of(process);

    if (item->tag == OUTCOME_MEMORY_BEFORE)
        memory_take_item(item, &memory.before, sizeof memory.before);
    else if (item->tag == OUTCOME_MEMORY_AFTER)
        memory_take_item(item, &memory.after, sizeof memory.after);
    else if (item->tag == OUTCOME_OOM_KILLS)
        memory_take_item(item, &memory.kills, sizeof memory.kills);
    else
        memory_take_item(item, &memory.refusal, sizeof memory.refusal);
    process->outcome.memory = trace_set_intern(process->input, &memory, sizeof memory);
    return process->outcome.memory;
}

static void put_struct(struct packet *to, const void *data, size_t size)
{
    packet_put(to, &(bool){data}, sizeof(bool));
    packet_put(to, data, data ? size : 0);
}

void memory_put_summary(struct packet *to, const struct process *process)
{
    put_struct(to, process->limits, sizeof *process->limits);
    put_struct(to, process->outcome.memory, sizeof *process->outcome.memory);
}

static const void *take_struct(struct packet *from, struct trace_set *set, size_t size,
                               bool *has_memory)
{
    bool is_there = false;

    packet_take(from, &is_there, sizeof is_there);
    const void *data = is_there ? packet_view(from, size) : NULL;
    const void *copy = data ? trace_set_intern(set, data, size) : NULL;
    *has_memory &= copy || !is_there;
    return copy;
}

bool memory_take_summary(struct packet *from, struct process *process)
{
    bool has_memory = true;

    process->limits = take_struct(from, process->input, sizeof *process->limits, &has_memory);
    process->outcome.memory =
        take_struct(from, process->input, sizeof *process->outcome.memory, &has_memory);
    return has_memory;
}
