/* What is recorded of how much memory the process has. Call these outside a guard, unless they
 * say otherwise; they then leave errno alone. */
#ifndef PRELOAD_RUNTIME_RESIDENT_H
#define PRELOAD_RUNTIME_RESIDENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Opens the file that gives the resident memory. Call in a guard. */
void resident_open(void);
void resident_close(void); /* for good, or until the next resident_open */
void resident_after_fork(void);

/* Gives the resident bytes and records nothing; 0 if there is no reading. Call in a guard. */
uint64_t resident_read(void);

/* Makes the next reading due. */
void resident_hurry(void);

/* Records the resident memory, if that has not been done lately. */
void resident_note(bool at_once);

/* Call before giving back a block or a range of at least this size, which may have been filled
 * since the last reading. If it gives true, call resident_note(true) afterwards. */
#define RESIDENT_BIG_BLOCK ((size_t)4 << 20)
bool resident_before_release(void);

/* The same for a block whose free has just been recorded. */
bool resident_before_free(const void *block);

/* Takes a forked child's first reading, unless it has. Like any event, that starts its trace. */
void resident_note_first(void);

/* The kernel's peak for the process at the first call, which includes its earlier programs. */
uint64_t resident_peak_at_start(void);

/* Writes this program's peak to its trace, as it is about to end or to call exec. */
void resident_note_peak(bool is_exit);

#pragma GCC visibility pop

#endif
