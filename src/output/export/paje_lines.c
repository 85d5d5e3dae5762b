/* Makes the text of Paje's events. */
#include "config.h"

#include "output/export/paje_lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/event_text.h"

#define TEXT_MAX ((size_t)1000)

void paje_put_text(struct out *out, uint64_t omitted[OMISSIONS], const char *text, uint32_t number)
{
    size_t size = export_cut_text(omitted, text, TEXT_MAX);
    uint64_t before = omitted[OMITTED_LETTERS];

    out_text(out, " \"");
    uint8_t *start = (uint8_t *)out_room(out, 3 * size),
            *end = export_put_utf8(omitted, start, text, size);
    bool is_changed = omitted[OMITTED_LETTERS] != before || !size;
    for (uint8_t *at = start; at < end; at++)
        if (*at == '"' || *at < ' ' || *at == 0x7f) {
            *at = *at == '"' ? '\'' : ' ';
            is_changed = true;
        }
    out->at = (char *)end;
    omitted[OMITTED_LETTERS] = before + is_changed;
    if (number &&
        (is_changed || text[size] || *text == '_' || !strncmp(text, "litl ", 5) ||
         !strcmp(text, "0")) &&
        strcmp(text, "litl flush") != 0 && strcmp(text, "litl lost events") != 0)
        out_format(out, " (%" PRIu32 ")", number);
}

void paje_start_line(struct out *out, enum paje_record record, uint64_t elapsed)
{
    const uint32_t second = 1000000000, tenth = second / 10;
    char *to = out_room(out, (size_t)2 * PUT_MAX);

    if (record >= 10)
        *to++ = '1';
    *to++ = (char)('0' + record % 10);
    *to++ = ' ';
    to = put_uint(to, elapsed / second);
    *to++ = '.';
    *to++ = (char)('0' + elapsed % second / tenth);
    out->at = put_eight_digits(to, (uint32_t)(elapsed % tenth));
}

ALWAYS_INLINE void put_alias(struct out *out, char letter, uint64_t number)
{
    const char start[] = {' ', '_', letter};

    out->at = put_uint(mempcpy(out_room(out, 3 + PUT_MAX), start, 3), number);
}

/* The class, and then each field as a word, or as a text with its zero. */
void paje_note_fields(struct out *records, const struct item *item)
{
    const struct item_class *class = item->class;

    out_bytes(records, &(const void *){class}, sizeof(const void *));
    for (uint32_t i = 0; i < class->field_count; i++)
        if (class->fields[i].type == LITL_FIELD_STRING) {
            out_bytes(records, item->values[i].s, strnlen(item->values[i].s, 2 * TEXT_MAX));
            out_char(records, '\0');
        } else {
            out_bytes(records, &item->values[i], sizeof *item->values);
        }
}

static litl_value_t take_value(const char **at, litl_field_type_t type)
{
    litl_value_t value = {.s = *at};

    if (type != LITL_FIELD_STRING)
        memcpy(&value, *at, sizeof value);
    *at += type == LITL_FIELD_STRING ? strlen(*at) + 1 : sizeof value;
    return value;
}

static char *put_field(char *to, size_t room, const struct item_field *field, litl_value_t value)
{
    to = mempcpy(mempcpy(to, field->name->text, MIN(field->name->size, 100)), "=", 1);
    if (field->type == LITL_FIELD_STRING)
        return mempcpy(to, value.s, strnlen(value.s, room - 103));
    if (field->type == LITL_FIELD_DOUBLE)
        return to + snprintf(to, 32, "%.17g", value.d);
    if (field->type == LITL_FIELD_POINTER)
        return put_hex(mempcpy(to, "0x", 2), value.u);
    if (field->type == LITL_FIELD_INT && value.i < 0)
        return put_uint(mempcpy(to, "-", 1), 0 - value.u);
    return put_uint(to, value.u);
}

/* As one text, since a record has a fixed set of fields: "peer=1 tag=7". */
static void put_fields(struct out *out, const char **at, uint64_t omitted[OMISSIONS])
{
    char text[2 * TEXT_MAX], *to = text;
    const void *pointer;

    memcpy(&pointer, *at, sizeof pointer);
    *at += sizeof pointer;
    const struct item_class *class = pointer;
    for (uint32_t i = 0; i < class->field_count; i++) {
        litl_value_t value = take_value(at, class->fields[i].type);
        size_t room = (size_t)(text + sizeof text - to);

        if (to > text + TEXT_MAX)
            continue;
        if (i)
            *to++ = ' ';
        to = put_field(to, room, &class->fields[i], value);
    }
    *to = '\0';
    paje_put_text(out, omitted, text, 0);
    out_char(out, '"');
}

/* Gives the end of its record. */
static const char *put_line(struct out *out, const char *at, uint64_t omitted[OMISSIONS])
{
    struct paje_line line;

    memcpy(&line, at, sizeof line);
    at += sizeof line;
    paje_start_line(out, line.record, line.elapsed);
    if (line.record == SET) {
        put_alias(out, 'v', line.label);
        put_alias(out, 'c', line.container);
        out_char(out, ' ');
        describe_value(out, line.type, take_value(&at, line.type));
    } else if (line.record >= START_LINK) {
        out_text(out, " _L 0 message");
        put_alias(out, 'c', line.container);
        put_alias(out, 'm', take_value(&at, LITL_FIELD_UINT).u);
    } else {
        unsigned plain = line.record - (line.record >= PUSH_CALL ? PUSH_CALL - PUSH : 0);

        out_bytes(out, plain == NEW_EVENT ? " _E" : " _S", 3);
        put_alias(out, 'c', line.container);
        if (plain != POP)
            put_alias(out, plain == PUSH ? 's' : 'e', line.label);
        if (plain != line.record)
            put_fields(out, &at, omitted);
    }
    out_char(out, '\n');
    return at;
}

void paje_put_lines(struct out *out, const char *records, const char *end,
                    uint64_t omitted[OMISSIONS])
{
    while (records < end) {
        if (likely(!*records)) {
            records = put_line(out, records, omitted);
            continue;
        }
        size_t size = strnlen(records, (size_t)(end - records));
        out_bytes(out, records, size);
        records += size;
    }
}
