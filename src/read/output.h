/* Opens the files that commands make from traces. */
#ifndef READ_OUTPUT_H
#define READ_OUTPUT_H

#include "format/outfile.h"
#include "read/trace_set.h"

/* The strictest of the input's files. */
struct access output_access(const struct trace_set *input);

/* outfile_check, which also spares a trace whose header is damaged. */
int output_check(const char *path, enum outfile_kind kind, struct report *report);

/* outfile_create, with that check and that access. */
int output_open(struct outfile *file, const char *path, enum outfile_kind kind,
                struct trace_set *input);

#endif
