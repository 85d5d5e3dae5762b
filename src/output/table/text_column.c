/* Pads cells with spaces. */
#include "config.h"

#include "output/table/text_column.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static void pad(struct out *out, int count)
{
    while (count-- > 0)
        out_char(out, ' ');
}

static void put_cell(struct out *out, const struct text_column *column, const char *text,
                     bool escapes)
{
    size_t size = strlen(text);
    int used = (int)MIN(size, INT16_MAX);

    pad(out, column->gap + MAX(column->width - used, 0));
    if (escapes)
        describe_text(out, text, size, false);
    else
        out_bytes(out, text, size);
    pad(out, -column->width - used);
}

void text_column_put(struct out *out, const struct text_column *column, const char *text)
{
    put_cell(out, column, text, false);
}

void text_column_escape(struct out *out, const struct text_column *column, const char *text)
{
    put_cell(out, column, text, true);
}

void text_column_format(struct out *out, const struct text_column *column, const char *format, ...)
{
    va_list arguments;
    char text[128];

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_column_put(out, column, text);
}

void text_column_titles(struct out *out, const struct text_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text_column_put(out, &columns[i], columns[i].title);
}
