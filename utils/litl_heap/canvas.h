/* A picture in memory, with rectangles and text. */
#ifndef UTILS_LITL_HEAP_CANVAS_H
#define UTILS_LITL_HEAP_CANVAS_H

#include "base/out.h"

#define LETTER_WIDTH ((size_t)12)
#define LETTER_HEIGHT ((size_t)14)

struct canvas {
    size_t width, height;
    uint8_t *pixels; /* red, green, blue */
};

/* White. Whatever is drawn past its edges is cut off. */
void canvas_open(struct canvas *canvas, size_t width, size_t height);
void canvas_fill(struct canvas *canvas, size_t x, size_t y, size_t width, size_t height,
                 uint32_t colour);

/* A character outside ASCII is drawn as a question mark. */
void canvas_write(struct canvas *canvas, size_t x, size_t y, const char *text, uint32_t colour);

/* Writes it as PNG, and frees it. Returns 0 or reports a failure. */
int canvas_close(struct canvas *canvas, struct out *out, struct report *report);

#endif
