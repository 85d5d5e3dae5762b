/* The limits on this process's memory, for its description. */
#ifndef RECORD_OWN_LIMITS_H
#define RECORD_OWN_LIMITS_H

#include <stdint.h>

/* Writes the items, and gives their end. Only the first call in a program opens files. Call it in a
 * guard, from any thread. */
uint8_t *own_limits_put(uint8_t *to);

#endif
