/* Lays out figures, tables and stacks. */
#include "config.h"

#include "answer/sheet.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "read/describe.h"

#define CELL_WIDTH 11
#define LABEL_WIDTH 26

static void put_grouped(char *to, uint64_t number)
{
    char digits[PUT_MAX];
    size_t count = (size_t)(put_uint(digits, number) - digits);

    for (size_t i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    *to = '\0';
}

struct words words_for(enum unit unit, uint64_t value)
{
    static char room[2 * OUT_ROOM_MAX];
    struct out out = {room, room, room + sizeof room, -1, 0};
    struct words words = {""};
    char *to = words.text;

    if ((unit == UNIT_COUNT_CHANGE || unit == UNIT_BYTES_CHANGE) && value) {
        *to++ = (int64_t)value < 0 ? '-' : '+';
        value = (int64_t)value < 0 ? 0 - value : value;
    }
    if (unit == UNIT_COUNT || unit == UNIT_COUNT_CHANGE)
        put_grouped(to, value);
    else if (unit == UNIT_TIME)
        describe_duration(&out, value);
    else if (unit == UNIT_ADDRESS)
        out_hex(&out, value);
    else if (unit == UNIT_SHARE)
        out_format(&out, "%.1f%%", (double)value / 1e4);
    else
        describe_size(&out, value);
    memcpy(to, room, MIN((size_t)(out.at - room), sizeof words.text - 2));
    return words;
}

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
    sheet_begin(sheet, "notes", '[');
    if (sheet->notes.count)
        sheet_break(sheet);
    for (size_t i = 0; i < sheet->notes.count; i++) {
        sheet_string(sheet, NULL, sheet->notes.items[i]);
        sheet_say(sheet, "Note: %s", sheet->notes.items[i]);
        free(sheet->notes.items[i]);
    }
    sheet_end(sheet, ']');
    sheet_end(sheet, '}');
    out_text(sheet->out, sheet->is_json ? "\n" : "");
    free(sheet->notes.items);
    out_free(&sheet->scratch);
}

#define FORMAT_INTO(text, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        must(vasprintf(&(text), format, arguments) >= 0); \
        va_end(arguments);                                \
    } while (0)

void sheet_say(struct sheet *sheet, const char *format, ...)
{
    char *text;

    if (sheet->is_json)
        return;
    FORMAT_INTO(text, format);
    put_escaped(sheet, text);
    out_char(sheet->out, '\n');
    free(text);
}

void sheet_break(struct sheet *sheet)
{
    if (!sheet->is_json && sheet->has_text)
        out_char(sheet->out, '\n');
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
    char *text;

    FORMAT_INTO(text, format);
    for (size_t i = 0; i < sheet->notes.count; i++)
        if (!strcmp(sheet->notes.items[i], text)) {
            free(text);
            return;
        }
    must_push(&sheet->notes, text);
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

void sheet_stack(struct sheet *sheet, const struct origin *origin)
{
    struct calls *calls = sheet->calls;
    int indent = 4;

    calls_unfold(calls, origin);
    sheet_begin(sheet, "stack", '[');
    for (size_t i = 0; sheet->is_json && i < calls->stack.count; i++) {
        sheet_begin(sheet, NULL, '{');
        put_members(sheet, calls->stack.items[i]);
        sheet_end(sheet, '}');
    }
    sheet_end(sheet, ']');
    for (size_t i = 0; i < sheet->heading_count; i++)
        indent += sheet->headings[i].title ? 1 + width_of(&sheet->headings[i]) : 0;
    for (size_t i = 1; !sheet->is_json && i < calls->stack.count; i++) {
        const struct location *callee = calls->stack.items[i - 1];

        /* What calls main is the same in every program. */
        if (!strcmp(callee->function, "main"))
            break;
        out_format(sheet->out, "\n%*s", indent, "");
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
