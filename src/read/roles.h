/* Tells the recorder's definitions from the program's. See format/role.h. */
#ifndef READ_ROLES_H
#define READ_ROLES_H

#include "read/trace_set.h"

/* Once a process has all its definitions: gives the recorder's the names that role_of knows. False
 * when out of memory. */
bool roles_assign(struct process *process);

/* The name to ask for to get the recorder's definition in this input. */
const char *roles_name(const struct trace_set *input, enum role role);

/* The heap that a user means by this name, for role_names_equal. The program's own comes first.
 * Null is the default: the recorder's malloc heap, or else one that the program has called so. */
const char *roles_find_heap(const struct trace_set *input, const char *name);

#endif
