/* Opening, steering and finishing traces. Safe in any thread and handler; errno is left alone. */
#ifndef RECORD_CONTROL_H
#define RECORD_CONTROL_H

#include "litl_timer.h"
#include "record/gate.h"
#include "record/preload.h"

/* Null when out of memory. */
struct gate *control_open(uint32_t buffer_size);

void control_set_name(struct gate *gate, const char *pattern);
void control_set_flush(struct gate *gate, bool on);
void control_finalize(struct gate *gate, uintptr_t caller_frame);

/* Warns if the trace has had neither a name nor an event. */
void control_warn_if_unused(struct gate *gate, const char *warning);

/* Null applies LITL_TIMING_METHOD. */
void control_set_timing(litl_timing_method_t method);

/* Starts the process's trace for liblitl-alloc. Unlike one from litl_start, it runs to the end. */
void control_start_preloaded(const struct preload *preload);

/* For the moments before _exit and exec. They leave no side file behind where they can. */
void control_note_exit(void);
void control_note_exec(void);

/* From now on, pauses leave a mark in the process's trace. */
void control_mark_pauses(void);

/* For process_end.c. The first gives the locked registry inside a guard, or null if the call comes
 * from the recorder's own work. The last two need that lock. */
struct registry;
struct trace;
struct registry *control_enter(struct guard *guard);
void control_leave(const struct guard *guard);
void control_finish_lanes(struct registry *registry, struct trace *trace);
int control_finish_trace(struct registry *registry, struct trace *trace, bool finalized);

/* Whether a trace has ever been opened. */
extern atomic_bool control_is_used;

/* What liblitl-alloc has started the trace with; all zero without it. */
extern struct preload control_preload;

#endif
