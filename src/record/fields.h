/* Keeps the fields of litl_write_trace_t, which LiTL's clients read, true to their trace.
 * Call these inside a guard, while nothing else can change the trace's file. */
#ifndef RECORD_FIELDS_H
#define RECORD_FIELDS_H

#include "record/trace.h"

/* After a change of the file or of a setting, and after a fork, which wipes the fields. */
void fields_update(struct trace *trace);

/* After the program has named the trace. */
void fields_note_name(struct trace *trace, const char *pattern);

#endif
