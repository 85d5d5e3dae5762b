/* Where litl_record keeps the traces of a command's other processes, until it gathers them. */
#ifndef READ_COMPANIONS_H
#define READ_COMPANIONS_H

#include <limits.h>

#include "read/trace_set.h"

/* Names the folder of the run that this process began, whose trace is at `path`. False if it has
 * none. */
bool companions_folder(char folder[PATH_MAX], const struct process *process, const char *path);

/* Whether a file of that folder is a child's trace. */
bool companions_is_trace(const char *name);

#endif
