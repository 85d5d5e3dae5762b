/* Aligns the cells of a table of text. A cell that is too wide moves the rest of its row. */
#ifndef OUTPUT_TABLE_TEXT_COLUMN_H
#define OUTPUT_TABLE_TEXT_COLUMN_H

#include "base/out.h"

struct text_column {
    const char *title;
    int gap;   /* the spaces before it */
    int width; /* as for printf: negative to align on the left */
};

/* The heading, without the end of its line. */
void text_column_titles(struct out *out, const struct text_column *columns, size_t count);

/* A cell with a text of our own; the second is for short ones. */
void text_column_put(struct out *out, const struct text_column *column, const char *text);
void text_column_format(struct out *out, const struct text_column *column, const char *format, ...)
    PRINTF_LIKE(3);

/* A cell with a user's text, which it escapes. The escapes do not count for its width. */
void text_column_escape(struct out *out, const struct text_column *column, const char *text);

#endif
