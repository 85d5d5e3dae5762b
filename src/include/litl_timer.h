/* LiTL 0.1 interface: the clock that stamps events. Times are nanoseconds. */
#ifndef LITL_TIMER_H_
#define LITL_TIMER_H_

#include "litl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef litl_time_t (*litl_timing_method_t)(void);

/* The clock in use. Traces are read back on its scale. */
LITL_API extern litl_timing_method_t litl_get_time;

/* Applies LITL_TIMING_METHOD, if it is set. Creating a trace does this too. */
LITL_API void litl_time_initialize(void);

/* Has every probe call `method` from now on. Returns 0, or -1 for null. */
LITL_API int litl_set_timing_method(litl_timing_method_t method);

LITL_API litl_time_t litl_get_time_monotonic_raw(void);
LITL_API litl_time_t litl_get_time_monotonic(void);
LITL_API litl_time_t litl_get_time_realtime(void);
LITL_API litl_time_t litl_get_time_process_cputime(void);
LITL_API litl_time_t litl_get_time_thread_cputime(void);
LITL_API litl_time_t litl_get_time_none(void); /* always 0 */

/* The default: the scale of monotonic_raw, which probes reach through the processor's counter. */
LITL_API litl_time_t litl_get_time_ticks(void);

#ifdef __cplusplus
}
#endif
#endif
