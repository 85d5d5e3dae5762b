/* The prompt of litl_heap. */
#ifndef UTILS_LITL_HEAP_SHELL_H
#define UTILS_LITL_HEAP_SHELL_H

#include <stdbool.h>

/* Reads commands until the end of stdin, and calls `run` with each one's words, in a child process
 * that exits with what it returns. So a command shares all that is loaded, and neither a mistake
 * nor Ctrl-C can spoil that. Returns whether every command from a pipe or a file has succeeded. */
bool shell_run(int (*run)(int argc, char **argv));

#endif
