/* What a process's trace lacks, and how the process ended, for every reader to tell alike. */
#ifndef READ_GAPS_H
#define READ_GAPS_H

#include "read/trace_set.h"

/* Fills in those parts of its `info`, and notes them, once its outcome is whole. False when out of
 * memory. */
bool gaps_describe(struct process *process);

/* For damage in the file whose processes start at `first`. If it lies in none of them, whole ones
 * are gone, which a merge must not hide. False when out of memory. */
bool gaps_keep_damage(struct trace_set *input, size_t first);

/* Whether it is a child that SIGPIPE ended, as the writer of a pipeline usually is. */
bool gaps_is_routine_death(const struct process *process);

/* "SIGSEGV", or "signal 40". */
struct signal_name {
    char text[24];
};
struct signal_name gaps_signal_name(int signal);

/* Nanoseconds from the origin to its end, or to its last event if no more is known. */
uint64_t gaps_time_to_end(const struct process *process, int64_t origin);

/* Whether its clock puts the events of different threads in their true order. */
enum clock_order {
    CLOCK_ORDERS,    /* but for equal times */
    CLOCK_MAY_ORDER, /* it may step back, or it is the program's own */
    CLOCK_CANNOT_ORDER
};
enum clock_order gaps_clock_order(const struct process *process);

#endif
