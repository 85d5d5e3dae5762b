/* Which clock stamps events: the processor's counter, or a function that the user chose. */
#ifndef RECORD_CLOCK_H
#define RECORD_CLOCK_H

#include <stdbool.h>
#include <time.h>

#include "base/counter.h"
#include "litl_timer.h"

/* Asks the kernel whether it trusts the counter. Call inside a guard, before the next one. */
void clock_examine_counter(void);
bool clock_has_counter(void);
bool clock_wants_counter(void);

/* Calls the timing method, and leaves errno alone. */
uint64_t clock_stamp(void);

void clock_choose(litl_timing_method_t method);
litl_timing_method_t clock_find_method(const char *name);
const char *clock_name(void);

#endif
