/* Makes the system calls behind hwloc's binding itself: hwloc's own calls allocate, and a thread's
 * first probe may be in a signal handler or an allocator hook. */
#include "config.h"

#include "record/placement.h"

#include <limits.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/machine.h"
#include "record/sys.h"

#define LONG_BITS (CHAR_BIT * sizeof(long))
#define MAX_NODES 1024

enum { POLICY_PREFERRED = 1, MOVE_PAGES = 2, GET_NODE_OF_ADDRESS = 3 };

bool placement_look(struct placement *placement)
{
    int processor = sched_getcpu();

    if (processor < 0 || processor >= MAX_PROCESSORS ||
        placement->seen[processor / 8] & 1 << processor % 8)
        return false;
    placement->seen[processor / 8] |= (uint8_t)(1 << processor % 8);
    return true;
}

static void read_binding(struct placement *placement)
{
    long size = syscall(SYS_sched_getaffinity, 0, sizeof placement->binding, placement->binding);

    for (long at = 0; at < size && HOST_IS_BIG_ENDIAN; at += sizeof(long)) {
        uint8_t *word = placement->binding + at;

        if (sizeof(long) == 8)
            store64(word, load_host64(word));
        else
            store32(word, load_host32(word));
    }
}

static uint8_t *put_set(uint8_t *to, unsigned tag, const uint8_t *set)
{
    size_t size = MAX_PROCESSORS / 8;

    while (size && !set[size - 1])
        size--;
    return size ? meta_put_bytes(to, tag, set, size) : to;
}

uint8_t *placement_put(struct placement *placement, uint8_t *to)
{
    placement_look(placement);
    read_binding(placement);
    return put_set(put_set(to, THREAD_BINDING, placement->binding), THREAD_SEEN, placement->seen);
}

unsigned placement_node(void)
{
    const struct machine *machine = machine_get();
    unsigned processor, node;

    if (syscall(SYS_getcpu, &processor, &node, NULL))
        return 0;
    if (machine && processor < MAX_PROCESSORS && machine->nodes[processor] != MACHINE_NO_NODE)
        return machine->nodes[processor];
    return node;
}

/* Preferred and not strict, so that a full node costs speed and never the program. */
static bool prefer_node(void *start, size_t size, unsigned node, unsigned flags)
{
    unsigned long mask[MAX_NODES / LONG_BITS] = {0};

    if (node >= MAX_NODES)
        return false;
    mask[node / LONG_BITS] = 1ul << node % LONG_BITS;
    return !syscall(SYS_mbind, start, size, POLICY_PREFERRED, mask, MAX_NODES + 1ul, flags);
}

static bool lies_elsewhere(const char *address, unsigned node)
{
    int found;

    return !syscall(SYS_get_mempolicy, &found, NULL, 0ul, address, GET_NODE_OF_ADDRESS + 0ul) &&
           (unsigned)found != node;
}

void placement_fill(void *start, size_t size, unsigned node)
{
    bool is_bound = prefer_node(start, size, node, 0);
    const char *last = (char *)start + size - 1;

    sys_touch(start, size);
    /* A file's pages, and those that mmap has populated, follow the program's policy instead.
     * Moving pages stalls every processor, so first see whether they need it. */
    if (is_bound && (lies_elsewhere(start, node) || lies_elsewhere(last, node) ||
                     lies_elsewhere(last - MIN(sys_page_size(), size - 1), node)))
        prefer_node(start, size, node, MOVE_PAGES);
}
