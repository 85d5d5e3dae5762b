/* The machine's topology, as the recorder keeps it: found once in a process, or passed on to it. */
#ifndef RECORD_MACHINE_H
#define RECORD_MACHINE_H

#include "format/meta.h"
#include "record/guard.h"

/* Names the file in which litl_record passes on its struct machine. */
#define MACHINE_VARIABLE "LITL_RECORD_MACHINE"
#define MACHINE_NO_NODE UINT16_MAX

struct machine {
    uint64_t size; /* with the chunk */
    uint64_t boot; /* see counter_boot */
    uint64_t key;
    uint32_t allowed;               /* how many processors the process may choose from */
    uint16_t nodes[MAX_PROCESSORS]; /* each processor's NUMA node */
    uint8_t chunk[];                /* wrapped; appending it needs the registry's lock */
};

/* Null until it is known. Safe anywhere. */
struct machine *machine_get(void);

/* Takes what litl_record has passed on, if anything. Call inside a guard; safe in hooks. */
void machine_inherit(void);

/* Asks hwloc, once, unless that could harm the program here. Call inside this guard, with no lock.
 * `is_starting` says that there will be another chance. */
void machine_look(const struct guard *guard, bool is_starting);

/* Asks hwloc, which allocates and loads libraries. Null if it is missing, fails or is turned off.
 * Free the result with sys_free. */
struct machine *machine_discover(void);

/* Whether the caller, which has these signals blocked, may be a signal handler. */
bool machine_may_be_in_handler(const sigset_t *blocked);

#endif
