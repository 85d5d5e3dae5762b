/* What the process had mapped when it was refused memory. */
#ifndef PRELOAD_RUNTIME_REFUSAL_H
#define PRELOAD_RUNTIME_REFUSAL_H

#include <stdbool.h>
#include <stddef.h>

/* Call outside a guard, after a request of this size has failed. It leaves errno alone. A mapping
 * counts only if a limit explains it: libraries try for huge pages as a matter of course. */
__attribute__((visibility("hidden"), cold)) void refusal_note(size_t size, bool is_mapping);

#endif
