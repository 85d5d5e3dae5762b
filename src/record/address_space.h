/* Keeps the recorder to a small share of what `ulimit -v` and `ulimit -d` leave the program.
 * Safe in any thread and in signal handlers. */
#ifndef RECORD_ADDRESS_SPACE_H
#define RECORD_ADDRESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the recorder may map this much more of what it could do without. */
bool address_space_allows(size_t size);

/* Count its buffers and workspaces. */
void address_space_take(size_t size);
void address_space_give_back(size_t size);

#endif
