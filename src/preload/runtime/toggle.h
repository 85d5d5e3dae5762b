/* The signal that pauses and resumes recording. */
#ifndef PRELOAD_RUNTIME_TOGGLE_H
#define PRELOAD_RUNTIME_TOGGLE_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* An untraced child handles it too, since it may be sent to the whole group. */
void toggle_start(void);
bool toggle_starts_paused(void);

#pragma GCC visibility pop

#endif
