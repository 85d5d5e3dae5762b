/* Finds and decodes topology chunks. They are large and seldom wanted, so they stay on disk. */
#include "config.h"

#include "read/topology.h"

struct holder {
    struct process *process;
    struct chunk_ref chunk;
};

static const struct holder *holder_of(const struct process *process)
{
    const struct holder *holder = table_get(&process->input->topologies, process->topology);

    return holder && holder->process->is_listed ? holder : NULL;
}

bool topology_is_known(const struct process *process)
{
    return holder_of(process);
}

int topology_load_chunk(struct process *process, const struct chunk_ref *chunk)
{
    struct trace_set *input = process->input;
    /* Checked even if it is known, so that messages do not depend on who opens which file. */
    const uint8_t *at = walk_load(process, chunk);
    struct meta_item item;

    if (!at || holder_of(process))
        return 0;
    at += CHUNK_HEAD_SIZE;
    if (!meta_next(&at, at + chunk->size, &item) || item.tag != TOPOLOGY_KEY || item.size != 8 ||
        !(process->topology = load64(item.data)))
        return 0;
    struct holder *holder = trace_set_alloc(input, sizeof *holder);
    if (!holder || !table_put(&input->topologies, process->topology, holder))
        return report_no_memory(&input->report);
    *holder = (struct holder){process, *chunk};
    return 0;
}

uint8_t *topology_load(const struct process *process)
{
    const struct holder *holder = holder_of(process);

    return holder ? walk_load(holder->process, &holder->chunk) : NULL;
}

static void take_processor(struct topology *topology, const struct meta_item *item)
{
    const uint8_t *at = item->data, *end = at + item->size;
    uint64_t numbers[4];

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (at >= end || (at = varint_get(at, &numbers[i])) > end || numbers[i] >= MAX_PROCESSORS)
            return;
    struct processor *processor = &topology->processors[numbers[0]];
    topology->count += !processor->exists;
    *processor =
        (struct processor){true, (uint32_t)numbers[1], (uint32_t)numbers[2], (uint32_t)numbers[3]};
}

bool topology_read(const struct process *process, struct topology *topology)
{
    const uint8_t *chunk = topology_load(process);
    struct meta_item item;

    memset(topology, 0, sizeof *topology);
    if (!chunk)
        return false;
    for (const uint8_t *at = chunk + CHUNK_HEAD_SIZE;
         meta_next(&at, chunk + chunk_total_size(chunk), &item);)
        if (item.tag == TOPOLOGY_PROCESSOR) {
            take_processor(topology, &item);
        } else if (item.tag == TOPOLOGY_XML) {
            topology->xml = (const char *)item.data;
            topology->xml_size = item.size;
        }
    return true;
}
