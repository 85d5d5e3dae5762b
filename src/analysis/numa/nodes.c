/* Numbers the nodes, and maps processors to them. */
#include "config.h"

#include "analysis/numa/nodes.h"

#include "read/topology.h"

unsigned nodes_index(struct nodes *nodes, unsigned number)
{
    unsigned place = 0;

    while (place < nodes->count && nodes->numbers[nodes->in_order[place]] < number)
        place++;
    if (place < nodes->count && nodes->numbers[nodes->in_order[place]] == number)
        return nodes->in_order[place];
    if (nodes->count == NODES_MAX) {
        nodes->has_more = true;
        return NO_NODE;
    }
    memmove(nodes->in_order + place + 1, nodes->in_order + place, nodes->count - place);
    nodes->in_order[place] = (uint8_t)nodes->count;
    nodes->numbers[nodes->count] = number;
    return nodes->count++;
}

static bool add_topology(struct nodes *nodes, uint64_t key, const struct topology *topology)
{
    struct machine *machine = table_add(&nodes->machines, key, sizeof *machine);

    for (size_t i = 0; machine && i < MAX_PROCESSORS; i++) {
        const struct processor *processor = &topology->processors[i];
        unsigned node = processor->exists ? nodes_index(nodes, processor->node) : NO_NODE;

        machine->node_of[i] = (uint8_t)node;
        machine->nodes |= node_bit(node);
    }
    return machine;
}

bool nodes_add_machine(struct nodes *nodes, const struct process *process)
{
    if (nodes_machine(nodes, process) || !topology_is_known(process))
        return true;
    struct topology *topology = malloc(sizeof *topology);
    bool has_memory = topology && (!topology_read(process, topology) || !topology->count ||
                                   add_topology(nodes, process->topology, topology));

    free(topology);
    return has_memory;
}

const struct machine *nodes_machine(const struct nodes *nodes, const struct process *process)
{
    return table_get(&nodes->machines, process->topology);
}

node_set machine_nodes_of(const struct machine *machine, const struct processor_set *processors)
{
    node_set set = 0;

    for (size_t i = 0; i < MIN(8 * processors->size, MAX_PROCESSORS); i++)
        if (processors->bits[i / 8] >> i % 8 & 1)
            set |= node_bit(machine->node_of[i]);
    return set;
}

unsigned node_with_most(const uint64_t by_node[NODES_MAX], node_set among)
{
    unsigned best = NO_NODE;

    for (unsigned node = 0; node < NODES_MAX; node++)
        if (among & node_bit(node) && by_node[node] > (best == NO_NODE ? 0 : by_node[best]))
            best = node;
    return best;
}

uint64_t nodes_sum(const uint64_t by_node[NODES_MAX], node_set among)
{
    uint64_t sum = 0;

    for (unsigned node = 0; node < NODES_MAX; node++)
        sum += among & node_bit(node) ? by_node[node] : 0;
    return sum;
}

void nodes_free(struct nodes *nodes)
{
    table_free(&nodes->machines, free);
}
