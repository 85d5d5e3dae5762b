/* Tells a signal that a launcher sent to all of a rank's processes from one for litl_record alone.
 * Only the second is to be passed on: many programs save their work at one SIGTERM, and give up at
 * the next. */
#ifndef UTILS_LITL_RECORD_WITNESS_H
#define UTILS_LITL_RECORD_WITNESS_H

#include <signal.h>
#include <stdbool.h>

/* Call it with the signals blocked, after the command has started. It does nothing outside a job,
 * and a failure only means that all signals are passed on. */
void witness_start(void);

/* Whether the command has had this signal too. Ask once for each that comes. */
bool witness_has_reached(pid_t command, const siginfo_t *info);

void witness_stop(void);

#endif
