/* Writes a result once, as text for people or as one JSON object. Users' text stays text. */
#ifndef OUTPUT_TABLE_VIEW_H
#define OUTPUT_TABLE_VIEW_H

#include "analysis/common/notes.h"
#include "analysis/common/units.h"
#include "output/json/json.h"

/* A column. It is left out of JSON without a key, and out of text without a title. */
struct heading {
    const char *key, *title;
    enum unit unit;
};

struct view {
    struct out *out;
    bool is_json;
    size_t depth;     /* of the stacks shown in text; 0 for all */
    size_t width;     /* at which names are cut in text; 0 for none */
    const char *more; /* follows the count of the rows left out; may be null */

    struct json json;
    bool has_text;
    const struct heading *headings;
    size_t heading_count;
    struct out scratch; /* for the caller, to make a name in */
    struct notes notes;
    unsigned gaps; /* of all the runs and snapshots that the result rests on; see incomplete.h */
};

/* Set the first five fields, and zero the rest. False when out of memory. Closing writes the gaps
 * and the notes; after it, `out->error` tells whether the output is whole. */
bool view_open(struct view *view);
void view_close(struct view *view);

/* Says that memory has run out for a part of the output. */
void view_fail(struct view *view);

/* Ends the text in `scratch` and gives it, until the next is begun there. */
const char *view_scratch_text(struct view *view);

/* A line of text only. */
void view_say(struct view *view, const char *format, ...) PRINTF_LIKE(2);

/* Text only: an empty line, unless nothing has been written. */
void view_break(struct view *view);

/* These are JSON only. Keys are as in json.h. `bracket` is the opening or the closing one. */
void view_number(struct view *view, const char *key, enum unit unit, uint64_t value);
void view_string(struct view *view, const char *key, const char *text);
void view_flag(struct view *view, const char *key, bool value);
void view_begin(struct view *view, const char *key, char bracket);
void view_end(struct view *view, char bracket);

/* In both forms; in text as a labelled line. */
void view_figure(struct view *view, const char *key, const char *label, enum unit unit,
                 uint64_t value);

/* A list of rows. Each row has a value for each heading, then maybe a name, and in JSON
 * any further keys. */
void view_table(struct view *view, const char *key, const struct heading *headings, size_t count,
                const char *last_title);
void view_row(struct view *view, const uint64_t *values);
void view_name(struct view *view, const char *key, const char *text);
void view_indent(struct view *view, size_t level); /* before a name */
void view_end_row(struct view *view);
void view_whole_row(struct view *view, const uint64_t *values); /* one that has no name */
void view_end_table(struct view *view, size_t rows_left_out);

/* Text only: a line under a row's name. The first is cut like the name, and the second is short. */
void view_detail(struct view *view, const char *text);
void view_remark(struct view *view, const char *format, ...) PRINTF_LIKE(2);

#endif
