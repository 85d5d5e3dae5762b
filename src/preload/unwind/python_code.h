/* Reads a frame's file, function and line from its code object, with no call of the interpreter's.
 */
#ifndef PRELOAD_UNWIND_PYTHON_CODE_H
#define PRELOAD_UNWIND_PYTHON_CODE_H

#include "preload/unwind/python_frames.h"

#pragma GCC visibility push(hidden)

struct python_code {
    uintptr_t file, name; /* strings */
    uint32_t line;        /* 0 if the instruction has none */
};

/* False for a frame that Python itself would not show, as it has not begun, or that is no frame. */
bool python_read_code(const struct python_reader *reader, const struct python_frame *frame,
                      struct python_code *code);

/* The characters of a string, or with a width of 1 the bytes of a bytes object. */
struct python_items {
    const struct python_reader *reader;
    uintptr_t address; /* of the `left` bytes after those at hand */
    size_t left;
    unsigned width;
    const uint8_t *at, *end;
    uint8_t bytes[64];
};

/* False if it is no string. */
bool python_open_text(struct python_items *text, const struct python_reader *reader,
                      uintptr_t object);

/* Gives the next character in UTF-8, with its first byte lowest; 0 at the end. A byte of a file's
 * name that Python could not decode is that byte again. */
uint32_t python_next_character(struct python_items *text);

#pragma GCC visibility pop

#endif
