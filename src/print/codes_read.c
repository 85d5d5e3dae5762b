/* Parses the table of names, as editors and spreadsheets save it. */
#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parse.h"
#include "base/text_file.h"
#include "print/codes.h"
#include "read/form.h"

#define CELLS_MAX 64

enum column_role { CODE, NAME, KIND, FIELDS, ROLES };

struct parser {
    struct codes *codes;
    struct input *input;
    struct text_file file;
    size_t columns[ROLES];
    char *cells[CELLS_MAX];
    size_t cell_count;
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

static void replace_hard_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, "\xc2\xa0")); memmove(at + 1, at + 2, strlen(at + 1)))
        *at = ' ';
}

/* The first of these in a line separates its cells; with none, spaces do. */
static char find_separator(const char *line)
{
    bool is_quoted = false;

    for (line += strspn(line, " "); *line && (is_quoted || !strchr(",;\t", *line)); line++)
        is_quoted ^= *line == '"';
    return *line ? *line : ' ';
}

static int cut_cells(struct parser *parser, char *line)
{
    char separator = find_separator(line);

    for (parser->cell_count = 0; line;) {
        char *cell = line += strspn(line, separator == '\t' ? " " : " \t"), *to = cell;
        bool is_quoted = *line == '"';

        for (line += is_quoted; *line && (is_quoted || *line != separator); line++)
            if (is_quoted && *line == '"' && line[1] != '"')
                is_quoted = false;
            else
                *to++ = *(line += is_quoted && *line == '"');
        line = *line ? line + 1 : NULL;
        *to = '\0';
        cell = text_trim(cell);
        if (!parser->cell_count && *cell == '#')
            break;
        if (is_quoted)
            return refuse(parser, "a quote is not closed");
        if (parser->cell_count < CELLS_MAX)
            parser->cells[parser->cell_count++] = cell;
        else if (*cell)
            return refuse(parser, "there are over %d cells", CELLS_MAX);
    }
    while (parser->cell_count && !*parser->cells[parser->cell_count - 1])
        parser->cell_count--;
    return 0;
}

static char *cell_of(const struct parser *parser, enum column_role role)
{
    return parser->columns[role] < parser->cell_count ? parser->cells[parser->columns[role]]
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

/* A row that names the columns may put them in any order. Any other title must not look like a row
 * with a mistyped code. */
static bool take_title(struct parser *parser)
{
    static const char *const titles[ROLES] = {"code", "name", "kind", "fields"};
    size_t columns[ROLES] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
    const char *code = cell_of(parser, CODE);

    for (size_t i = parser->cell_count; i-- > 0;)
        for (size_t role = 0; role < ROLES; role++)
            if (parse_is_word(parser->cells[i], titles[role]))
                columns[role] = i;
    if (columns[CODE] == SIZE_MAX || columns[NAME] == SIZE_MAX)
        return (*code < '0' || *code > '9') && !find_kind(cell_of(parser, KIND)) &&
               !strchr(cell_of(parser, FIELDS), ':');
    if (columns[CODE] != CODE || columns[NAME] != NAME || columns[FIELDS] != SIZE_MAX)
        memcpy(parser->columns, columns, sizeof columns);
    return true;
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
              input_intern(parser->input, text, (size_t)MIN(colon - text, MAX_NAME_BYTES))))
        return report_no_memory(&parser->input->report);
    for (uint32_t i = 0; i < entry->field_count; i++)
        if (!strcmp(entry->fields[i].name, field->name))
            return refuse(parser, "two fields are called \"%.100s\"", field->name);
    entry->field_count++;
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

/* In the cell for them, and in any after the last that has a title. */
static int take_fields(struct parser *parser, struct code_name *entry)
{
    const size_t *columns = parser->columns;
    int result = 0;

    for (size_t i = columns[FIELDS]; !result && i < parser->cell_count; i++) {
        char *rest;

        if (i == columns[CODE] || i == columns[NAME] || i == columns[KIND])
            continue;
        if (*parser->cells[i] == '#')
            break;
        close_up_colons(parser->cells[i]);
        for (char *word = strtok_r(parser->cells[i], " \t,;", &rest); word && !result;
             word = strtok_r(NULL, " \t,;", &rest))
            result = take_field(parser, entry, word);
    }
    if (!result && entry->kind == LITL_KIND_COUNTER &&
        (entry->field_count != 1 || entry->fields->type > LITL_FIELD_DOUBLE))
        return refuse(parser, "a counter has one field, which is a number, such as value:int64");
    return result;
}

/* A spreadsheet may turn 256 into 256.0. */
static bool read_code(char *text, uint64_t *code)
{
    char *point = strchr(text, '.');

    if (point && !point[1 + strspn(point + 1, "0")])
        *point = '\0';
    return parse_number(text, code) && *code <= UINT32_MAX;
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
    struct code_name *entry = input_alloc(parser->input, sizeof *entry);
    if (!entry || !(entry->name = input_intern(parser->input, name, strlen(name))) ||
        !table_put(&parser->codes->names, code, entry))
        return report_no_memory(&parser->input->report);
    entry->line = parser->file.line;
    entry->kind = *kind ? find_kind(kind) : LITL_KIND_EVENT;
    memcpy(entry->fields, form_numbered_fields, sizeof entry->fields);
    return take_fields(parser, entry);
}

int codes_read(struct codes *codes, const char *path, struct input *input)
{
    struct parser parser = {codes, input, .columns = {CODE, NAME, KIND, FIELDS}};
    int result = text_file_open(&parser.file, codes->path = path, &input->report);
    size_t titles = 0;

    for (char *line; !result && (line = text_file_line(&parser.file));) {
        replace_hard_spaces(line);
        if ((result = cut_cells(&parser, line)) || !parser.cell_count)
            continue;
        /* A title of the sheet, and one of the columns, after a spreadsheet's own sep= line. */
        if (codes->names.count || titles++ == 3 || !take_title(&parser))
            result = take_row(&parser);
    }
    text_file_close(&parser.file);
    if (!result && !codes->names.count)
        report_note(&input->report,
                    "%s: names no code; litl_print --names-template writes a table to start from",
                    path);
    return result;
}

void codes_free(struct codes *codes)
{
    table_free(&codes->names, NULL);
    free(codes->strings.items);
}
