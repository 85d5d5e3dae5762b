/* Writes an answer once, as text for people or as one JSON object. Users' text stays text. */
#ifndef ANSWER_SHEET_H
#define ANSWER_SHEET_H

#include "heap/calls.h"
#include "heap/notes.h"
#include "heap/words.h"

/* A column. It is left out of JSON without a key, and out of text without a title. */
struct heading {
    const char *key, *title;
    enum unit unit;
};

struct sheet {
    struct out *out;
    struct calls *calls;
    bool is_json;
    size_t depth; /* of the stacks shown in text; 0 for all */
    size_t width; /* at which names are cut in text; 0 for none */

    bool needs_comma, has_text;
    const struct heading *headings;
    size_t heading_count;
    struct out scratch;
    struct notes notes;
    unsigned gaps; /* of all the runs and snapshots that the answer rests on; see doubts.h */
};

/* Set the first five members, and zero the rest. Closing writes the gaps and the notes. */
void sheet_open(struct sheet *sheet);
void sheet_close(struct sheet *sheet);

/* A line of text only. */
void sheet_say(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);

/* Text only: an empty line, unless nothing has been written. */
void sheet_break(struct sheet *sheet);

/* These are JSON only. In a list, the key is null. `bracket` is the opening or the closing one. */
void sheet_number(struct sheet *sheet, const char *key, enum unit unit, uint64_t value);
void sheet_string(struct sheet *sheet, const char *key, const char *text);
void sheet_flag(struct sheet *sheet, const char *key, bool value);
void sheet_begin(struct sheet *sheet, const char *key, char bracket);
void sheet_end(struct sheet *sheet, char bracket);

/* In both forms; in text as a labelled line. */
void sheet_figure(struct sheet *sheet, const char *key, const char *label, enum unit unit,
                  uint64_t value);

/* A list of rows. Each row has a value for each heading, then maybe a name or a site, and in JSON
 * any further members. */
void sheet_table(struct sheet *sheet, const char *key, const struct heading *headings, size_t count,
                 const char *last_title);
void sheet_row(struct sheet *sheet, const uint64_t *values);
void sheet_name(struct sheet *sheet, const char *key, const char *text);
void sheet_site(struct sheet *sheet, const struct location *location);
void sheet_stack(struct sheet *sheet, const struct origin *origin); /* after its site */
void sheet_indent(struct sheet *sheet, size_t level);               /* before a name or a site */
void sheet_end_row(struct sheet *sheet);
void sheet_end_table(struct sheet *sheet, size_t rows_left_out);

/* Text only: a short line between a site and its stack. */
void sheet_remark(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2);

/* Not escaped, and valid until the next call on the sheet. */
const char *sheet_location_text(struct sheet *sheet, const struct location *location);

#endif
