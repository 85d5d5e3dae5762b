/* The machines that processes ran on. An archive has each once, in the first process to use it. */
#ifndef READ_TOPOLOGY_H
#define READ_TOPOLOGY_H

#include "format/meta.h"
#include "read/walk.h"

struct processor {
    bool exists;
    uint32_t core, package; /* hwloc's logical numbers */
    uint32_t node;          /* the system's number */
};

struct topology {
    struct processor processors[MAX_PROCESSORS]; /* by the system's number */
    uint32_t count;
    const char *xml; /* in the input's scratch space, with no zero at its end */
    size_t xml_size;
};

/* Notes where a topology chunk is. Returns 0 or reports a failure. */
int topology_load_chunk(struct process *process, const struct chunk_ref *chunk);

/* Whether any of the input's files has the topology of this process. */
bool topology_is_known(const struct process *process);

/* Its whole chunk, in the input's scratch space. Null if it is unknown, or after reporting damage.
 */
uint8_t *topology_load(const struct process *process);

bool topology_read(const struct process *process, struct topology *topology);

#endif
