/* MPI's last word on the name of litl_record's trace. Both calls update `launch->output`. */
#ifndef UTILS_LITL_RECORD_RANK_NAME_H
#define UTILS_LITL_RECORD_RANK_NAME_H

#include "utils/litl_record/launch.h"

/* If the trace should have another name, sets `wanted`, and moves the trace to a name of its own:
 * the present one may be another rank's. Call it while the claim is held. */
bool rank_name_step_aside(struct launch *launch, struct trace_set *input, char wanted[PATH_MAX]);

/* Call it after the claim has been released. On failure it notes where the trace stays. */
void rank_name_take(struct launch *launch, const char *wanted, struct report *report);

#endif
