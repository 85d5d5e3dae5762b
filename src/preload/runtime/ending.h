/* What is recorded of how much memory a process had, and of how it and its children ended. All of
 * these leave errno alone. Call them outside a guard. */
#ifndef PRELOAD_RUNTIME_ENDING_H
#define PRELOAD_RUNTIME_ENDING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The next definition of one of our hooks; see lookup.h. */
#define NEXT_OF(function) NEXT(__typeof__(function) *, #function)

/* Call once, before the trace starts. `is_recorded` is false in a child that is left out. */
void children_start(bool is_recorded);

/* Call before giving back a block or a range of at least this size, which may have been filled
 * since the last reading. If it gives true, call note_resident(true) afterwards. */
#define RESIDENT_BIG_BLOCK ((size_t)4 << 20)
bool resident_before_release(void);

/* Takes a forked child's first reading, unless it has. Like any event, that starts its trace. */
void resident_note_first(void);

/* The kernel's peak for the process at the first call, which includes its earlier programs. */
uint64_t resident_peak_at_start(void);

/* Writes this program's peak to its trace, as it is about to end or to call exec. */
void resident_note_peak(bool is_exit);

/* Around a call that may reap a child. `child` is 0 for the shell of system or popen, and negative
 * if none was reaped. `peak` is its ru_maxrss, or 0 if the call does not give that. */
void waits_begin(void);
void waits_end(long child, int signal, long peak);

#pragma GCC visibility pop

#endif
