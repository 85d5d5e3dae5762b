/* The frames of Python code, whose names are in the trace. */
#ifndef READ_PYTHON_SITES_H
#define READ_PYTHON_SITES_H

#include "read/stacks.h"

/* Gives a Python site its place. False if a piece of its text is missing, or memory is. */
bool python_name_site(struct process *process, struct site *site);

/* The piece that this one follows on from, or null. */
struct site *python_piece_before(const struct site *site);

/* Names a function where no file stands beside it, since many share a name such as <module>:
 * "main (/src/app.py)", or for what is installed, "run (asyncio/runners.py)". As snprintf. */
size_t python_write_title(char *to, size_t room, const char *function, const char *file);

/* For a walk that has taken no step, in a stack with Python frames: passes over the native frames
 * that would tell its user nothing. It then comes to the Python line, or the extension's under it.
 * It names sites, and so is for one thread at a time. */
void python_skip_to_source(struct stack_walk *walk);

#endif
