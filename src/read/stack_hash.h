/* Tells equal call stacks of different processes, without naming them. */
#ifndef READ_STACK_HASH_H
#define READ_STACK_HASH_H

#include "read/stacks.h"

/* Mixes into `*hash` all that naming the stack depends on. `known` remembers sites from call to
 * call: start with a zeroed one, and end with table_free and free. False when out of memory. */
bool stack_hash(struct table *known, struct process *process, uint32_t stack, uint64_t *hash);

#endif
