/* The recorder's warnings. Call these inside a guard. */
#ifndef RECORD_WARN_H
#define RECORD_WARN_H

#include <stdatomic.h>

#include "base/report.h"

/* Notes which file is stderr now. If the program later puts another there, we keep out of it. */
void warn_note_stderr(void);

/* Writes one line to stderr, unless `given` is set already; sets it. It may be null. Never waits.
 * Control bytes, which a user's names may have, become question marks. */
void warn_once(atomic_bool *given, const char *format, ...) PRINTF_LIKE(2);

#endif
