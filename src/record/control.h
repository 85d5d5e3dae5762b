/* Opening, steering and finishing traces. Safe in any thread and handler; errno is left alone. */
#ifndef RECORD_CONTROL_H
#define RECORD_CONTROL_H

#include "litl_timer.h"
#include "record/gate.h"

/* Null when out of memory. */
struct gate *control_open(uint32_t buffer_size);

void control_set_name(struct gate *gate, const char *pattern);
void control_set_flush(struct gate *gate, bool on);
void control_finalize(struct gate *gate, uintptr_t caller_frame);

/* Null applies LITL_TIMING_METHOD. */
void control_set_timing(litl_timing_method_t method);

/* Starts the process's trace for liblitl-alloc, which is the only caller. Unlike one from
 * litl_start, it runs until the process ends. False if called from the recorder's own work. */
LITL_API bool litl_private_start_(void);

/* How litl_record tells the processes under it where to put all traces but the first. */
#define RECORD_FOLDER_VARIABLE "LITL_RECORD_FOLDER"

#endif
