/* Cuts a line of a table into cells. */
#include "config.h"

#include "analysis/filter/cells.h"

#include <string.h>

#include "base/text_file.h"

static void replace_hard_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, "\xc2\xa0")); memmove(at + 1, at + 2, strlen(at + 1)))
        *at = ' ';
}

/* Gives the first of the candidates that is outside quotes, or 0. */
static char find_separator(const char *line, const char *candidates)
{
    bool is_quoted = false;

    for (; *line && (is_quoted || !strchr(candidates, *line)); line++)
        is_quoted ^= *line == '"';
    return *line;
}

static char choose_separator(const char *line, char usual_separator)
{
    const char usual[] = {usual_separator, '\0'};
    const char *candidates[] = {*usual == ' ' ? "" : usual, ",;\t"};
    const char *text = line + strspn(line, " \t");
    const char *after = text + strspn(text, "0123456789,");

    /* The comma of a first cell such as 256,00 is part of the number. */
    if (after > text && after[-1] != ',' && (*after == ';' || *after == '\t'))
        return *after;
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (find_separator(text, candidates[i]))
            return find_separator(text, candidates[i]);
    return ' ';
}

const char *cells_cut(struct cells *cells, char *line, char usual_separator)
{
    replace_hard_spaces(line);
    char separator = cells->separator = choose_separator(line, usual_separator);

    for (cells->count = 0; line;) {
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
        if (!cells->count && (*cell == '#' || !strncmp(cell, "```", 3)))
            break;
        if (is_quoted)
            return "a quote is not closed; a cell must stay on one line";
        if (cells->count < CELLS_MAX)
            cells->items[cells->count++] = cell;
        else if (*cell)
            return "there are too many cells";
    }
    while (cells->count && !*cells->items[cells->count - 1])
        cells->count--;
    return NULL;
}
