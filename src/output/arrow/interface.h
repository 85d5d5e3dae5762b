/* The layouts of Arrow's C data and stream interfaces, which need no library. */
#ifndef OUTPUT_ARROW_INTERFACE_H
#define OUTPUT_ARROW_INTERFACE_H

#include <stdint.h>

#define ARROW_NULLABLE 2

/* Each may be moved by copying its bytes, and is dead once its `release` is null. A consumer may
 * move children out, and release them later than their parent. */
struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct arrow_schema **children, *dictionary;
    void (*release)(struct arrow_schema *schema);
    void *owner;
};

struct arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    struct arrow_array **children, *dictionary;
    void (*release)(struct arrow_array *array);
    void *owner;
};

/* The first two return 0 or a positive errno value. A dead array marks the end. */
struct arrow_stream {
    int (*get_schema)(struct arrow_stream *stream, struct arrow_schema *schema);
    int (*get_next)(struct arrow_stream *stream, struct arrow_array *array);
    const char *(*get_last_error)(struct arrow_stream *stream);
    void (*release)(struct arrow_stream *stream);
    void *owner;
};

#endif
