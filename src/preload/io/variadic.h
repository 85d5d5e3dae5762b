/* Passes the arguments of a printf or scanf on to another variadic function, which C cannot do. */
#ifndef PRELOAD_IO_VARIADIC_H
#define PRELOAD_IO_VARIADIC_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* `list` is fresh from va_start, after the `named` arguments. False, with no call, on a processor
 * other than x86-64 and aarch64. */
bool variadic_call(void *function, const uintptr_t *named, size_t named_count, const char *format,
                   va_list list, int *result);

#pragma GCC visibility pop

#endif
