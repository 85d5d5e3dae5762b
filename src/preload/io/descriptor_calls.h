/* The span of a read or write at a descriptor's own position. */
#ifndef PRELOAD_IO_DESCRIPTOR_CALLS_H
#define PRELOAD_IO_DESCRIPTOR_CALLS_H

#include "preload/io/span.h"

#pragma GCC visibility push(hidden)

void transfer_begin(struct io_span *span, int fd, ssize_t requested);
void transfer_end(struct io_span *span, ssize_t result);

#pragma GCC visibility pop

#endif
