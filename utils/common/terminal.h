/* The whole of the terminal that stdout is, for a command that redraws it. */
#ifndef UTILS_COMMON_TERMINAL_H
#define UTILS_COMMON_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

/* False if stdout is no terminal, or one that cannot be redrawn. Otherwise it is put back as it was
 * by terminal_close, at exit, and by any signal that stops or ends the command. */
bool terminal_open(void);
void terminal_close(void);

struct terminal_size {
    size_t rows, columns;
};
struct terminal_size terminal_size(void);

/* Replaces what it shows with as much of these lines as fits. They must be UTF-8, with no control
 * characters. Returns 0 or a negative errno value. */
int terminal_show(const char *text, size_t size);

/* Where keys come from, or -1. The second does not wait, and gives 0 if there is none. */
int terminal_key_fd(void);
int terminal_key(void);

/* Whether it has been resized, or given to another program, since the last call. */
bool terminal_needs_redraw(void);

#endif
