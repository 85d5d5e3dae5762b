/* Parses the table of names, as editors and spreadsheets save it. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "analysis/filter/cells.h"
#include "analysis/filter/codes.h"
#include "base/parse.h"
#include "base/text.h"
#include "base/text_file.h"
#include "read/event_layout.h"

enum column_role { CODE, NAME, KIND, FIELDS, ROLES };

struct parser {
    struct codes *codes;
    struct trace_set *input;
    struct text_file file;
    size_t columns[ROLES];
    uint64_t other_columns; /* a bit for each whose title means nothing here, such as "notes" */
    char usual_separator;   /* that of the columns' titles; 0 until they are seen */
    struct cells row;
};

PRINTF_LIKE(2) static int refuse(const struct parser *parser, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return report_failure(&parser->input->report, EINVAL, "%s:%zu: %s", parser->codes->path,
                          parser->file.line, text);
}

static char *cell_of(const struct parser *parser, enum column_role role)
{
    return parser->columns[role] < parser->row.count ? parser->row.items[parser->columns[role]]
                                                     : (char *)"";
}

static litl_kind_t find_kind(const char *text)
{
    static const char *const words[] = {"event", "begin", "end", "counter"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (parse_is_word(text, words[i]))
            return (litl_kind_t)(LITL_KIND_EVENT + i);
    return LITL_KIND_UNKNOWN;
}

/* In an editor, people line columns up with several tabs. A view may have an empty margin. */
static void close_up_cells(struct parser *parser)
{
    char *filled[CELLS_MAX];
    size_t count = 0;

    if (parser->other_columns || parser->columns[CODE] != CODE || parser->columns[NAME] != NAME ||
        parser->columns[KIND] != KIND)
        return;
    while (!**parser->row.items)
        memmove(parser->row.items, parser->row.items + 1,
                --parser->row.count * sizeof *parser->row.items);
    for (size_t i = 0; i < parser->row.count; i++)
        if (*parser->row.items[i])
            filled[count++] = parser->row.items[i];
    if (parser->row.separator == '\t' && count > KIND && find_kind(filled[KIND]))
        memcpy(parser->row.items, filled, (parser->row.count = count) * sizeof *filled);
}

static enum column_role find_role(const char *title)
{
    static const struct {
        const char *title;
        enum column_role role;
    } titles[] = {{"code", CODE},     {"name", NAME},        {"kind", KIND},
                  {"type", KIND},     {"args", FIELDS},      {"arguments", FIELDS},
                  {"params", FIELDS}, {"parameters", FIELDS}};

    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (parse_is_word(title, titles[i].title))
            return titles[i].role;
    return strncasecmp(title, "field", strlen("field")) != 0 ? ROLES : FIELDS;
}

/* A row that names the columns may put them in any order, and add others. */
static bool take_column_titles(struct parser *parser)
{
    size_t columns[ROLES] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX}, next = parser->row.count;
    uint64_t others = 0;

    for (size_t i = parser->row.count; i-- > 0;)
        if (find_role(parser->row.items[i]) != ROLES)
            columns[find_role(parser->row.items[i])] = i;
        else if (*parser->row.items[i])
            others |= (uint64_t)1 << i;
    if (columns[CODE] == SIZE_MAX || columns[NAME] == SIZE_MAX)
        return false;
    if (others && (columns[KIND] == SIZE_MAX || columns[FIELDS] == SIZE_MAX))
        report_note(&parser->input->report,
                    "%s:%zu: left out the column \"%.100s\"; those that count are code, name, kind "
                    "and fields",
                    parser->codes->path, parser->file.line,
                    parser->row.items[__builtin_ctzll(others)]);
    if (columns[FIELDS] == SIZE_MAX) {
        columns[KIND] = columns[KIND] == SIZE_MAX ? next++ : columns[KIND];
        columns[FIELDS] = next;
    }
    memcpy(parser->columns, columns, sizeof columns);
    parser->other_columns = others;
    parser->usual_separator = parser->row.separator;
    return true;
}

/* Whether a line above the first row is meant as a row, even if with a mistyped code. */
static bool resembles_row(const struct parser *parser)
{
    const char *code = cell_of(parser, CODE);

    return strpbrk(code, "0123456789")
               ? !strchr(code, ' ') || find_kind(cell_of(parser, KIND))
               : parser->row.separator != ' ' &&
                     (find_kind(cell_of(parser, KIND)) || strchr(cell_of(parser, FIELDS), ':'));
}

static int check_encoding(const struct parser *parser, const char *text)
{
    for (size_t left = strlen(text), size; left; text += size, left -= size)
        if (!(size = (uint8_t)*text < 0x80 ? 1 : describe_utf8((const uint8_t *)text, left)))
            return refuse(parser, "a name is not UTF-8; save the table as CSV UTF-8");
    return 0;
}

static bool has_field(const struct code_name *entry, const char *name)
{
    for (uint32_t i = 0; i < entry->field_count; i++)
        if (!strcmp(entry->fields[i].name, name))
            return true;
    return false;
}

static bool find_type(const char *text, litl_field_type_t *type, uint8_t *size)
{
    static const struct {
        const char *name;
        litl_field_type_t type;
        uint8_t size;
    } types[] = {{"char", LITL_FIELD_INT, 1},
                 {"short", LITL_FIELD_INT, 2},
                 {"int", LITL_FIELD_INT, 4},
                 {"long", LITL_FIELD_INT, FIELD_IS_WORD},
                 {"unsigned", LITL_FIELD_UINT, 4},
                 {"uint", LITL_FIELD_UINT, 4},
                 {"size_t", LITL_FIELD_UINT, FIELD_IS_WORD},
                 {"float", LITL_FIELD_DOUBLE, 4},
                 {"f32", LITL_FIELD_DOUBLE, 4},
                 {"double", LITL_FIELD_DOUBLE, 8},
                 {"f64", LITL_FIELD_DOUBLE, 8},
                 {"pointer", LITL_FIELD_POINTER, FIELD_IS_WORD},
                 {"ptr", LITL_FIELD_POINTER, FIELD_IS_WORD},
                 {"string", LITL_FIELD_STRING, 1}};
    static const char *const spellings[] = {"i%u", "u%u", "int%u", "uint%u", "int%u_t", "uint%u_t"};
    char word[16];

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (parse_is_word(text, types[i].name)) {
            *type = types[i].type;
            *size = types[i].size;
            return true;
        }
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        for (*size = 1; *size <= 8; *size *= 2) {
            snprintf(word, sizeof word, spellings[i], 8u * *size);
            *type = i % 2 ? LITL_FIELD_UINT : LITL_FIELD_INT;
            if (parse_is_word(text, word))
                return true;
        }
    return false;
}

static int take_field(struct parser *parser, struct code_name *entry, char *text)
{
    litl_field_t *field = &entry->fields[entry->field_count];
    char *colon = strrchr(text, ':');

    if (entry->field_count == LITL_MAX_FIELDS)
        return refuse(parser, "there are over %d fields", LITL_MAX_FIELDS);
    if (!colon || colon == text)
        return refuse(parser, "\"%.100s\" is not a field; write NAME:TYPE, such as peer:int32",
                      text);
    if (!find_type(colon + 1, &field->type, &entry->sizes[entry->field_count]))
        return refuse(parser,
                      "\"%.100s\" is not a type; use int8 to int64, uint8 to uint64, float, "
                      "double, pointer or string",
                      colon + 1);
    if (!(field->name =
              trace_set_intern(parser->input, text, (size_t)MIN(colon - text, MAX_NAME_BYTES))))
        return report_no_memory(&parser->input->report);
    if (has_field(entry, field->name))
        return refuse(parser, "two fields are called \"%.100s\"", field->name);
    entry->field_count++;
    return check_encoding(parser, field->name);
}

/* The table may have given a parameter's usual name, such as p2, to an earlier one. */
static int name_further_parameters(struct parser *parser, struct code_name *entry)
{
    for (uint32_t i = entry->field_count; i < LITL_MAX_FIELDS; i++)
        for (unsigned tries = 2; has_field(entry, entry->fields[i].name); tries++) {
            char name[32];

            snprintf(name, sizeof name, "%s_%u", layout_numbered_fields[i].name, tries);
            if (!(entry->fields[i].name = trace_set_intern(parser->input, name, strlen(name))))
                return report_no_memory(&parser->input->report);
        }
    return 0;
}

static void close_up_colons(char *text)
{
    char *to = text;

    for (const char *from = text; *from; from++)
        if (*from != ' ' || (from[strspn(from, " ")] != ':' && (to == text || to[-1] != ':')))
            *to++ = *from;
    *to = '\0';
}

/* In the cell for them, and in any later one that has no other title. */
static int take_fields(struct parser *parser, struct code_name *entry)
{
    const size_t *columns = parser->columns;
    int result = 0;

    for (size_t i = columns[FIELDS]; !result && i < parser->row.count; i++) {
        char *rest;

        if (i == columns[CODE] || i == columns[NAME] || i == columns[KIND] ||
            parser->other_columns >> i & 1)
            continue;
        close_up_colons(parser->row.items[i]);
        for (char *word = strtok_r(parser->row.items[i], " \t,;", &rest); word && !result;
             word = strtok_r(NULL, " \t,;", &rest))
            if (*word == '#')
                return 0;
            else
                result = take_field(parser, entry, word);
    }
    return result;
}

/* A spreadsheet may turn 256 into 256.0 or 256,00. But 1.000 may be a thousand. */
static bool read_code(const char *text, uint64_t *code)
{
    size_t size = strcspn(text, ".,"), zeros = text[size] ? strspn(text + size + 1, "0") : 0;
    char whole[32];

    if (size >= sizeof whole || (text[size] && (text[size + 1 + zeros] || zeros == 3)))
        return false;
    *(char *)mempcpy(whole, text, size) = '\0';
    return parse_number(whole, code) && *code <= UINT32_MAX;
}

static int take_row(struct parser *parser)
{
    const char *name = cell_of(parser, NAME), *kind = cell_of(parser, KIND);
    uint64_t code;

    if (!read_code(cell_of(parser, CODE), &code))
        return refuse(parser,
                      "\"%.100s\" is not a code; write one such as 0x100 or 256, below 2^32",
                      cell_of(parser, CODE));
    const struct code_name *twin = table_get(&parser->codes->names, code);
    if (twin)
        return refuse(parser, "the code 0x%" PRIx64 " is on line %zu already", code, twin->line);
    if (!*name || strlen(name) > MAX_NAME_BYTES)
        return refuse(parser, "the code 0x%" PRIx64 " needs a name, of at most %d bytes", code,
                      MAX_NAME_BYTES);
    if (*kind && !find_kind(kind))
        return refuse(parser, "\"%.100s\" is not a kind; use event, begin, end or counter", kind);
    struct code_name *entry = trace_set_alloc(parser->input, sizeof *entry);
    if (!entry || !(entry->name = trace_set_intern(parser->input, name, strlen(name))))
        return report_no_memory(&parser->input->report);
    entry->line = parser->file.line;
    entry->kind = *kind ? find_kind(kind) : LITL_KIND_EVENT;
    memcpy(entry->fields, layout_numbered_fields, sizeof entry->fields);
    int result = check_encoding(parser, name);
    if (result || (result = take_fields(parser, entry)))
        return result;
    if (entry->kind == LITL_KIND_COUNTER &&
        (entry->field_count != 1 || entry->fields->type > LITL_FIELD_DOUBLE))
        return refuse(parser, "a counter has one field, which is a number, such as value:int64");
    if (!table_put(&parser->codes->names, code, entry))
        return report_no_memory(&parser->input->report);
    return name_further_parameters(parser, entry);
}

/* A faulty row at the top was only a title if the columns' titles come below it. */
static int take_lines(struct parser *parser)
{
    struct report *report = &parser->input->report;
    char refusal[sizeof report->message] = "";
    size_t title = 0;
    int result = 0;

    for (char *line; !result && (line = text_file_line(&parser->file));) {
        bool is_at_top = !parser->codes->names.count && !parser->usual_separator;
        const char *fault = cells_cut(&parser->row, line, parser->usual_separator);

        if (fault)
            return refuse(parser, "%s", fault);
        if (!parser->row.count)
            continue;
        if (take_column_titles(parser)) {
            if (is_at_top) {
                title = 0;
                *refusal = '\0';
            }
            continue;
        }
        close_up_cells(parser);
        if (is_at_top && !resembles_row(parser)) {
            title =
                parser->row.count > 1 && parser->row.separator != ' ' ? parser->file.line : title;
        } else if ((result = take_row(parser)) == -EINVAL && is_at_top) {
            if (!*refusal)
                memcpy(refusal, report->message, sizeof refusal);
            result = 0;
        }
    }
    if (title && !result && !*refusal)
        report_note(report, "%s:%zu: took this line for a title, as it starts with no code",
                    parser->codes->path, title);
    return *refusal ? report_failure(report, EINVAL, "%s", refusal) : result;
}

/* The usual cause is a pair of names such as solve_begin and solve_end. */
static int note_lone_end(const struct codes *codes, struct report *report)
{
    const struct code_name *first = NULL;
    struct table begins = {0}; /* by name; equal names have one address */
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < codes->names.capacity; i++) {
        struct code_name *entry = codes->names.slots[i].value;

        if (entry && entry->kind == LITL_KIND_BEGIN)
            has_memory = table_put(&begins, (uintptr_t)entry->name, entry);
    }
    for (size_t i = 0; has_memory && i < codes->names.capacity; i++) {
        const struct code_name *entry = codes->names.slots[i].value;

        if (entry && entry->kind == LITL_KIND_END && !table_get(&begins, (uintptr_t)entry->name) &&
            (!first || entry->line < first->line))
            first = entry;
    }
    table_free(&begins, NULL);
    if (first)
        report_note(report,
                    "%s:%zu: no begin is called \"%.100s\"; give an end the very name of its begin",
                    codes->path, first->line, first->name);
    return has_memory ? 0 : report_no_memory(report);
}

int codes_read(struct codes *codes, const char *path, struct trace_set *input)
{
    struct parser parser = {codes, input, .columns = {CODE, NAME, KIND, FIELDS}};
    int result = text_file_open(&parser.file, codes->path = path, &input->report);

    if (!result)
        result = take_lines(&parser);
    text_file_close(&parser.file);
    if (!result && !codes->names.count)
        report_note(&input->report, "%s: names no code%s", path,
                    report_hint(&input->report, HINT_NO_CODES));
    return result ? result : note_lone_end(codes, &input->report);
}

void codes_free(struct codes *codes)
{
    table_free(&codes->names, NULL);
    free(codes->strings.items);
}
