/* Paje's frequent lines, which are noted in order and made into text later; see block_writer.h.
 * Among the records, any other text stands as it is. */
#ifndef OUTPUT_EXPORT_PAJE_LINES_H
#define OUTPUT_EXPORT_PAJE_LINES_H

#include "output/export/export.h"

enum paje_record {
    DEFINE_CONTAINER,
    DEFINE_STATE,
    DEFINE_EVENT,
    DEFINE_VARIABLE,
    DEFINE_VALUE,
    CREATE,
    DESTROY,
    PUSH,
    POP,
    NEW_EVENT,
    SET,
    /* Only a trace with the calls of modules has the rest. */
    PUSH_CALL,
    POP_CALL,
    NEW_CALL,
    DEFINE_LINK,
    START_LINK,
    END_LINK
};

/* After it come a link's number, a variable's value, or a call's fields. */
struct paje_line {
    char zero;            /* which no text has */
    uint8_t record, type; /* the second, of a variable's value */
    uint32_t label;
    uint64_t elapsed, container;
};

ALWAYS_INLINE void paje_note_line(struct out *records, enum paje_record record, uint64_t elapsed,
                                  uint64_t container, uint32_t label, litl_field_type_t type)
{
    char *to = out_room(records, sizeof(struct paje_line));

    /* Member by member: the load of a struct just built would wait for its stores. */
    to[offsetof(struct paje_line, zero)] = 0;
    to[offsetof(struct paje_line, record)] = (char)record;
    to[offsetof(struct paje_line, type)] = (char)type;
    memcpy(to + offsetof(struct paje_line, label), &label, sizeof label);
    memcpy(to + offsetof(struct paje_line, elapsed), &elapsed, sizeof elapsed);
    memcpy(to + offsetof(struct paje_line, container), &container, sizeof container);
    records->at = to + sizeof(struct paje_line);
}

/* The item's class must outlive the records. */
void paje_note_fields(struct out *records, const struct item *item);

/* Fits a struct block_format. */
void paje_put_lines(struct out *out, const char *records, const char *end,
                    uint64_t omitted[OMISSIONS]);

/* A line's number and time. */
void paje_start_line(struct out *out, enum paje_record record, uint64_t elapsed);

/* A quoted text has no escapes, and must not be empty. Readers also look names up, so one that had
 * to change gets the number, unless that is 0, which keeps it apart from any other. Writes all but
 * the closing quote. */
void paje_put_text(struct out *out, uint64_t omitted[OMISSIONS], const char *text, uint32_t number);

#endif
