/* Where each release of CPython keeps what a stack needs, as offsets in bytes. A release's layout
 * does not change after its first candidate. */
#ifndef PRELOAD_UNWIND_PYTHON_LAYOUT_H
#define PRELOAD_UNWIND_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define PYTHON_RELEASES "3.9 to 3.15"

/* Of a frame, no more is read. */
#define PYTHON_FRAME_SIZE 112

struct python_layout {
    uint8_t minor;

    /* What an object's head has over the usual 16 bytes: some more in a free-threaded build. */
    uint8_t head_extra;

    struct {
        uint8_t id;
        uint8_t frame;
        uint8_t call; /* its record, on the native stack, of the innermost call of the loop */
    } thread;
    struct {
        uint8_t frame, previous;
    } call;
    struct {
        uint8_t size, code, previous, instruction;
        uint8_t owner; /* in 3.11, whether native code has called it */
        uint8_t copy;  /* the index of the thread's own copy of the bytecode */
    } frame;
    struct { /* these are without head_extra */
        uint8_t size, file, name, first_line, lines, first_traceable, copies;
    } code;
    struct {
        uint8_t ascii_size, compact_size; /* so are these */
        uint8_t kind_shift;
    } text;
};

/* These are the same in all releases, and without head_extra. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_TYPE_SIZE = 32,
    PYTHON_TYPE_DEALLOC = 48,
    PYTHON_TYPE_FLAGS = 168,
    PYTHON_BYTES_DATA = 32,
    PYTHON_TEXT_STATE = 32
};
enum { PYTHON_IS_BYTES = 1 << 27, PYTHON_IS_TEXT = 1 << 28 };

/* From 3.12, a frame with this owner or a higher one lies on the native stack, and has no code. */
#define PYTHON_OWNED_BY_LOOP 3

/* `code_type` is PyCode_Type. Null if the release or its kind of build is not known. */
const struct python_layout *python_find_layout(unsigned minor, const char *code_type);

#pragma GCC visibility pop

#endif
