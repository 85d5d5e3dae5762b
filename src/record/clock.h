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

/* A heap's history needs a clock that orders threads. So with `needs_order`, the default stands in
 * for the methods that cannot: none, and those of processor time. */
bool clock_wants_counter(bool needs_order);

/* Calls the timing method, and leaves errno alone. */
uint64_t clock_stamp(bool needs_order);

void clock_choose(litl_timing_method_t method);
litl_timing_method_t clock_find_method(const char *name);
bool clock_orders_threads(void);
const char *clock_name(void);

#endif
