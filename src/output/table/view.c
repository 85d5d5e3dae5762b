/* Lays out figures and tables. */
#include "config.h"

#include "output/table/view.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/common/incomplete.h"
#include "base/text.h"
#include "output/table/text_column.h"

#define CELL_WIDTH 11
#define LABEL_WIDTH 26

bool view_open(struct view *view)
{
    view->json.out = view->out;
    view_begin(view, NULL, '{');
    return out_init(&view->scratch, -1);
}

void view_fail(struct view *view)
{
    view->out->error = ENOMEM;
}

const char *view_scratch_text(struct view *view)
{
    out_char(&view->scratch, '\0');
    view->scratch.at = view->scratch.start;
    return view->scratch.error ? "" : view->scratch.start;
}

static void put_escaped(struct view *view, const char *text)
{
    describe_text(view->out, text, strlen(text), false);
    view->has_text = true;
}

void view_close(struct view *view)
{
    view_flag(view, "complete", !view->gaps);
    view_begin(view, "missing", '[');
    for (enum gap gap = 0; gap < GAPS; gap++)
        if (view->gaps >> gap & 1)
            view_string(view, NULL, gap_names[gap].key);
    view_end(view, ']');
    view_begin(view, "notes", '[');
    if (view->notes.list.count)
        view_break(view);
    for (size_t i = 0; i < view->notes.list.count; i++) {
        view_string(view, NULL, view->notes.list.items[i]);
        view_say(view, "Note: %s", view->notes.list.items[i]);
    }
    view_end(view, ']');
    view_end(view, '}');
    out_text(view->out, view->is_json ? "\n" : "");
    if (view->notes.has_failed || view->scratch.error)
        view_fail(view);
    notes_free(&view->notes);
    out_free(&view->scratch);
}

void view_say(struct view *view, const char *format, ...)
{
    va_list arguments;
    char *text;

    if (view->is_json)
        return;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        view_fail(view);
        return;
    }
    put_escaped(view, text);
    out_char(view->out, '\n');
    free(text);
}

void view_break(struct view *view)
{
    if (!view->is_json && view->has_text)
        out_char(view->out, '\n');
}

void view_number(struct view *view, const char *key, enum unit unit, uint64_t value)
{
    if (!view->is_json)
        return;
    if (unit == UNIT_ADDRESS)
        json_address(&view->json, key, value);
    else if (unit == UNIT_SHARE)
        json_double(&view->json, key, (double)value / 1e6);
    else if (unit_is_signed(unit))
        json_int(&view->json, key, (int64_t)value);
    else
        json_uint(&view->json, key, value);
}

void view_string(struct view *view, const char *key, const char *text)
{
    if (view->is_json)
        json_string(&view->json, key, text);
}

void view_flag(struct view *view, const char *key, bool value)
{
    if (view->is_json)
        json_literal(&view->json, key, value ? "true" : "false");
}

void view_begin(struct view *view, const char *key, char bracket)
{
    if (view->is_json)
        json_open(&view->json, key, bracket);
}

void view_end(struct view *view, char bracket)
{
    if (view->is_json)
        json_close(&view->json, bracket);
}

void view_figure(struct view *view, const char *key, const char *label, enum unit unit,
                 uint64_t value)
{
    view_number(view, key, unit, value);
    if (unit == UNIT_BYTES && value >= 1024)
        view_say(view, "  %-*s%15s  (%s)", LABEL_WIDTH, label, COUNT(value), BYTES(value));
    else
        view_say(view, "  %-*s%15s", LABEL_WIDTH, label,
                 words_for(unit == UNIT_BYTES ? UNIT_COUNT : unit, value).text);
}

static int width_of(const struct heading *heading)
{
    return (int)MAX(strlen(heading->title), heading->unit == UNIT_ADDRESS ? 14
                                            : heading->unit == UNIT_SHARE ? 6
                                                                          : CELL_WIDTH);
}

static void put_cell(struct view *view, const struct heading *heading, const char *text)
{
    text_column_put(view->out, &(struct text_column){.gap = 1, .width = width_of(heading)}, text);
}

void view_table(struct view *view, const char *key, const struct heading *headings, size_t count,
                const char *last_title)
{
    view->headings = headings;
    view->heading_count = count;
    view_begin(view, key, '[');
    if (view->is_json)
        return;
    for (size_t i = 0; i < count; i++)
        if (headings[i].title)
            put_cell(view, &headings[i], headings[i].title);
    view_say(view, "%s%s", *last_title ? "  " : "", last_title);
}

void view_row(struct view *view, const uint64_t *values)
{
    view_begin(view, NULL, '{');
    for (size_t i = 0; i < view->heading_count; i++) {
        const struct heading *heading = &view->headings[i];

        if (heading->key)
            view_number(view, heading->key, heading->unit, values[i]);
        if (heading->title && !view->is_json)
            put_cell(view, heading, words_for(heading->unit, values[i]).text);
    }
}

void view_indent(struct view *view, size_t level)
{
    if (!view->is_json)
        out_format(view->out, "%*s", (int)MIN(level, 200), "");
}

static void put_cut(struct view *view, const char *text)
{
    size_t size = strlen(text), kept = view->width && size > view->width ? view->width - 3 : size;

    while (kept && (text[kept] & 0xc0) == 0x80)
        kept--;
    describe_text(view->out, text, kept, false);
    out_text(view->out, kept < size ? "..." : "");
}

void view_name(struct view *view, const char *key, const char *text)
{
    if (view->is_json) {
        view_string(view, key, text);
    } else {
        out_text(view->out, "  ");
        put_cut(view, text);
    }
}

static void start_line_under_name(struct view *view)
{
    int indent = 4;

    for (size_t i = 0; i < view->heading_count; i++)
        indent += view->headings[i].title ? 1 + width_of(&view->headings[i]) : 0;
    out_format(view->out, "\n%*s", indent, "");
}

void view_remark(struct view *view, const char *format, ...)
{
    va_list arguments;
    char text[200];

    if (view->is_json)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    start_line_under_name(view);
    put_escaped(view, text);
}

void view_detail(struct view *view, const char *text)
{
    if (view->is_json)
        return;
    start_line_under_name(view);
    put_cut(view, text);
}

void view_end_row(struct view *view)
{
    view_end(view, '}');
    out_text(view->out, view->is_json ? "" : "\n");
}

void view_whole_row(struct view *view, const uint64_t *values)
{
    view_row(view, values);
    view_end_row(view);
}

void view_end_table(struct view *view, size_t rows_left_out)
{
    view_end(view, ']');
    view->heading_count = 0;
    if (rows_left_out)
        view_say(view, "  ... and %s more%s", COUNT(rows_left_out), view->more ? view->more : "");
}
