/* Writes to the run's journal; see format/journal.h. Without litl_record there is none, and these
 * do nothing. Signal handlers and vfork children may call them. */
#ifndef PRELOAD_RUNTIME_JOURNAL_H
#define PRELOAD_RUNTIME_JOURNAL_H

#include <stdbool.h>

#include "format/journal.h"

#pragma GCC visibility push(hidden)

/* Call once, before the trace starts. */
void journal_start(bool is_recorded);

bool journal_is_open(void);

/* Fills in the time, if it is 0. Leaves errno alone. */
void journal_write(struct journal_record *record, const char *text);

/* Tells once why this process's trace cannot be written. Call in a guard. */
void journal_note_failure(int errnum);

#pragma GCC visibility pop

#endif
