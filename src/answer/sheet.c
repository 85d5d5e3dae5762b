/* Lays out figures, tables and stacks. */
#include "config.h"

#include "answer/sheet.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/describe.h"
#include "heap/doubts.h"

#define CELL_WIDTH 11
#define LABEL_WIDTH 26

void sheet_open(struct sheet *sheet)
{
    must(out_init(&sheet->scratch, -1));
    sheet_begin(sheet, NULL, '{');
}

static void put_escaped(struct sheet *sheet, const char *text)
{
    describe_text(sheet->out, text, strlen(text), false);
    sheet->has_text = true;
}

void sheet_close(struct sheet *sheet)
{
    sheet_flag(sheet, "complete", !sheet->gaps);
    sheet_begin(sheet, "missing", '[');
    for (enum gap gap = 0; gap < GAPS; gap++)
        if (sheet->gaps >> gap & 1)
            sheet_string(sheet, NULL, gap_names[gap].key);
    sheet_end(sheet, ']');
    sheet_begin(sheet, "notes", '[');
    if (sheet->notes.list.count)
        sheet_break(sheet);
    for (size_t i = 0; i < sheet->notes.list.count; i++) {
        sheet_string(sheet, NULL, sheet->notes.list.items[i]);
        sheet_say(sheet, "Note: %s", sheet->notes.list.items[i]);
    }
    sheet_end(sheet, ']');
    sheet_end(sheet, '}');
    out_text(sheet->out, sheet->is_json ? "\n" : "");
    notes_free(&sheet->notes);
    out_free(&sheet->scratch);
}

void sheet_say(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    char *text;

    if (sheet->is_json)
        return;
    va_start(arguments, format);
    must(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    put_escaped(sheet, text);
    out_char(sheet->out, '\n');
    free(text);
}

void sheet_break(struct sheet *sheet)
{
    if (!sheet->is_json && sheet->has_text)
        out_char(sheet->out, '\n');
}

/* False in text. */
static bool put_key(struct sheet *sheet, const char *key)
{
    if (!sheet->is_json)
        return false;
    out_text(sheet->out, sheet->needs_comma ? "," : "");
    sheet->needs_comma = true;
    if (key) {
        describe_json(sheet->out, key, strlen(key));
        out_char(sheet->out, ':');
    }
    return true;
}

void sheet_number(struct sheet *sheet, const char *key, enum unit unit, uint64_t value)
{
    if (!put_key(sheet, key))
        return;
    if (unit == UNIT_ADDRESS)
        out_format(sheet->out, "\"0x%" PRIx64 "\"", value);
    else if (unit == UNIT_SHARE)
        describe_double(sheet->out, (double)value / 1e6);
    else if (unit == UNIT_COUNT_CHANGE || unit == UNIT_BYTES_CHANGE)
        out_int(sheet->out, (int64_t)value);
    else
        out_uint(sheet->out, value);
}

void sheet_string(struct sheet *sheet, const char *key, const char *text)
{
    if (put_key(sheet, key))
        describe_json(sheet->out, text, strlen(text));
}

void sheet_flag(struct sheet *sheet, const char *key, bool value)
{
    if (put_key(sheet, key))
        out_text(sheet->out, value ? "true" : "false");
}

void sheet_begin(struct sheet *sheet, const char *key, char bracket)
{
    if (put_key(sheet, key))
        out_char(sheet->out, bracket);
    sheet->needs_comma = false;
}

void sheet_end(struct sheet *sheet, char bracket)
{
    if (sheet->is_json)
        out_char(sheet->out, bracket);
    sheet->needs_comma = true;
}

void sheet_figure(struct sheet *sheet, const char *key, const char *label, enum unit unit,
                  uint64_t value)
{
    sheet_number(sheet, key, unit, value);
    if (unit == UNIT_BYTES && value >= 1024)
        sheet_say(sheet, "  %-*s%15s  (%s)", LABEL_WIDTH, label, COUNT(value), BYTES(value));
    else
        sheet_say(sheet, "  %-*s%15s", LABEL_WIDTH, label,
                  words_for(unit == UNIT_BYTES ? UNIT_COUNT : unit, value).text);
}

static int width_of(const struct heading *heading)
{
    return (int)MAX(strlen(heading->title), heading->unit == UNIT_ADDRESS ? 14
                                            : heading->unit == UNIT_SHARE ? 6
                                                                          : CELL_WIDTH);
}

void sheet_table(struct sheet *sheet, const char *key, const struct heading *headings, size_t count,
                 const char *last_title)
{
    sheet->headings = headings;
    sheet->heading_count = count;
    sheet_begin(sheet, key, '[');
    if (sheet->is_json)
        return;
    for (size_t i = 0; i < count; i++)
        if (headings[i].title)
            out_format(sheet->out, " %*s", width_of(&headings[i]), headings[i].title);
    sheet_say(sheet, "%s%s", *last_title ? "  " : "", last_title);
}

void sheet_row(struct sheet *sheet, const uint64_t *values)
{
    sheet_begin(sheet, NULL, '{');
    for (size_t i = 0; i < sheet->heading_count; i++) {
        const struct heading *heading = &sheet->headings[i];

        if (heading->key)
            sheet_number(sheet, heading->key, heading->unit, values[i]);
        if (heading->title && !sheet->is_json)
            out_format(sheet->out, " %*s", width_of(heading),
                       words_for(heading->unit, values[i]).text);
    }
}

void sheet_indent(struct sheet *sheet, size_t level)
{
    if (!sheet->is_json)
        out_format(sheet->out, "%*s", (int)MIN(level, 200), "");
}

static void put_cut(struct sheet *sheet, const char *text)
{
    size_t size = strlen(text),
           kept = sheet->width && size > sheet->width ? sheet->width - 3 : size;

    while (kept && (text[kept] & 0xc0) == 0x80)
        kept--;
    describe_text(sheet->out, text, kept, false);
    out_text(sheet->out, kept < size ? "..." : "");
}

void sheet_name(struct sheet *sheet, const char *key, const char *text)
{
    if (sheet->is_json) {
        sheet_string(sheet, key, text);
    } else {
        out_text(sheet->out, "  ");
        put_cut(sheet, text);
    }
}

const char *sheet_location_text(struct sheet *sheet, const struct location *location)
{
    sheet->scratch.at = sheet->scratch.start;
    location_write(&sheet->scratch, location, true);
    out_char(&sheet->scratch, '\0');
    must(!sheet->scratch.error);
    return sheet->scratch.start;
}

static void put_members(struct sheet *sheet, const struct location *location)
{
    if (*location->function)
        sheet_string(sheet, "function", location->function);
    if (*location->file) {
        sheet_string(sheet, "file", location->file);
        sheet_number(sheet, "line", UNIT_COUNT, location->line);
    }
    if (*location->module) {
        sheet_string(sheet, "module", location->module);
        sheet_number(sheet, "offset", UNIT_ADDRESS, location->offset);
    }
}

void sheet_site(struct sheet *sheet, const struct location *location)
{
    sheet_name(sheet, "site", sheet_location_text(sheet, location));
    put_members(sheet, location);
}

static void start_line_under_site(struct sheet *sheet)
{
    int indent = 4;

    for (size_t i = 0; i < sheet->heading_count; i++)
        indent += sheet->headings[i].title ? 1 + width_of(&sheet->headings[i]) : 0;
    out_format(sheet->out, "\n%*s", indent, "");
}

void sheet_remark(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    char text[200];

    if (sheet->is_json)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    start_line_under_site(sheet);
    put_escaped(sheet, text);
}

void sheet_stack(struct sheet *sheet, const struct origin *origin)
{
    struct calls *calls = sheet->calls;

    calls_unfold(calls, origin);
    sheet_begin(sheet, "stack", '[');
    for (size_t i = 0; sheet->is_json && i < calls->stack.count; i++) {
        sheet_begin(sheet, NULL, '{');
        put_members(sheet, calls->stack.items[i]);
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
    for (size_t i = 1; !sheet->is_json && i < calls->stack.count; i++) {
        const struct location *callee = calls->stack.items[i - 1];

        /* What calls main is the same in every program. */
        if (!strcmp(callee->function, "main"))
            break;
        start_line_under_site(sheet);
        if (i == sheet->depth) {
            out_format(sheet->out, "... %zu more", calls->stack.count - i);
            break;
        }
        put_cut(sheet, sheet_location_text(sheet, calls->stack.items[i]));
    }
}

void sheet_end_row(struct sheet *sheet)
{
    sheet_end(sheet, '}');
    out_text(sheet->out, sheet->is_json ? "" : "\n");
}

void sheet_end_table(struct sheet *sheet, size_t rows_left_out)
{
    sheet_end(sheet, ']');
    sheet->heading_count = 0;
    if (rows_left_out)
        sheet_say(sheet, "  ... and %s more (--limit shows more)", COUNT(rows_left_out));
}
