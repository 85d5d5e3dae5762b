/* Joins continued lines, and drops what means nothing to the compiler. */
#include "config.h"

#include "analysis/symbols/fortran_source.h"

#include "base/bytes.h"

#define LABEL_COLUMNS 5
#define SHORTEST_CUT 72 /* the compiler may have cut a comment, but not before this column */

struct splitter {
    struct fortran_source *source;
    struct fortran_form form;
    char *to;
    struct fortran_statement open;
    uint32_t line;
    char quote;
    bool is_continued, has_failed;
};

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\f' || letter == '\r';
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

static bool is_open(const struct splitter *splitter)
{
    return splitter->to > splitter->source->texts + splitter->open.text;
}

static struct fortran_statement *last_in_line(const struct splitter *splitter, uint32_t line)
{
    size_t count = splitter->source->statements.count;
    struct fortran_statement *last = count ? &splitter->source->statements.items[count - 1] : NULL;

    return last && last->line == line ? last : NULL;
}

static void end_statement(struct splitter *splitter)
{
    if (is_open(splitter)) {
        *splitter->to++ = '\0';
        splitter->open.shares_line = last_in_line(splitter, splitter->open.line);
        splitter->has_failed |= !vec_push(&splitter->source->statements, splitter->open);
    }
    splitter->open =
        (struct fortran_statement){.text = (uint32_t)(splitter->to - splitter->source->texts)};
    splitter->quote = 0;
}

static void take_letter(struct splitter *splitter, char letter, uint32_t column)
{
    struct fortran_statement *before =
        is_open(splitter) ? NULL : last_in_line(splitter, splitter->line);

    if (before)
        before->next_column = column;
    splitter->open.line = splitter->line;
    splitter->open.column = column;
    if (splitter->quote) {
        if (letter == splitter->quote)
            splitter->quote = '\0';
    } else if (letter == '\'' || letter == '"') {
        splitter->quote = letter;
        *splitter->to++ = '\'';
    } else {
        *splitter->to++ = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a'
                                 : letter                       ? letter
                                                                : '?');
    }
}

/* `column` is that of `at`. Gives whether the line ends in free form's mark of continuation. */
static bool take_code(struct splitter *splitter, const char *at, const char *end, uint32_t column)
{
    for (; at < end && (splitter->quote || *at != '!'); at++, column++) {
        const char *next = *at == '&' && !splitter->form.is_fixed ? skip_blanks(at + 1, end) : NULL;

        if (next && (next == end || (*next == '!' && !splitter->quote)))
            return true;
        if (*at == ';' && !splitter->quote)
            end_statement(splitter);
        else if (!is_blank(*at))
            take_letter(splitter, *at, column);
    }
    return false;
}

/* OpenMP's mark of a line that counts only with it. */
static bool is_conditional(const struct splitter *splitter, const char *at, const char *end)
{
    return splitter->form.has_openmp && end - at > 2 && at[1] == '$' &&
           (is_blank(at[2]) || at[2] == '&' || (at[2] >= '0' && at[2] <= '9'));
}

/* One such as !$omp or !GCC$ may have code. */
static uint32_t width_of_comment(const char *at, const char *end)
{
    return memchr(at, '$', MIN((size_t)(end - at), LABEL_COLUMNS)) ? FORTRAN_DIRECTIVE_WIDTH : 0;
}

/* These two give the line's width. */
static uint32_t take_free_line(struct splitter *splitter, const char *start, const char *end)
{
    const char *at = skip_blanks(start, end);

    if (at < end && *at == '!' && is_conditional(splitter, at, end))
        at = skip_blanks(at + 2, end);
    if (at == end || *at == '!')
        return width_of_comment(at, end);
    at += splitter->is_continued && *at == '&';
    if (!(splitter->is_continued = take_code(splitter, at, end, (uint32_t)(at - start) + 1)))
        end_statement(splitter);
    return (uint32_t)(end - start);
}

static uint32_t take_fixed_line(struct splitter *splitter, const char *start, const char *end)
{
    const char *at = start;
    bool is_continued;

    if (at < end && *at && strchr("cC*!", *at)) {
        if (!is_conditional(splitter, at, end))
            return width_of_comment(at, end);
        at += 2;
    }
    const char *first = skip_blanks(at, end);
    while (at < end && at - start < LABEL_COLUMNS && *at != '\t')
        at++;
    if (first == end || (*first == '!' && first - start != LABEL_COLUMNS))
        return 0;
    /* A tab stands for the rest of the label's columns, and a digit after it continues. */
    if (at < end && *at == '\t') {
        is_continued = ++at < end && *at >= '1' && *at <= '9';
        at += is_continued;
    } else {
        is_continued = at < end && *at != ' ' && *at != '0';
        at += at < end;
    }
    size_t length = splitter->form.line_length, size = (size_t)(end - at);
    if (length > LABEL_COLUMNS)
        size = MIN(size, length - LABEL_COLUMNS - 1);
    if (!is_continued && skip_blanks(at, at + size) < at + size)
        end_statement(splitter);
    take_code(splitter, at, at + size, LABEL_COLUMNS + 2);
    return FORTRAN_DIRECTIVE_WIDTH;
}

bool fortran_source_split(struct fortran_source *source, const char *text, size_t size,
                          struct fortran_form form)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct splitter splitter = {source, form, .to = source->texts = malloc(size + 2)};
    const char *at = text, *end = text + size;
    bool is_after_directive = false, is_in_directive = false;

    if (size >= strlen(byte_order_mark) && !memcmp(at, byte_order_mark, strlen(byte_order_mark)))
        at += strlen(byte_order_mark);
    for (const char *next; source->texts && !splitter.has_failed && at < end; at = next) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        uint32_t width = FORTRAN_DIRECTIVE_WIDTH, open = splitter.open.text;

        next = stop ? stop + 1 : end;
        for (stop = stop ? stop : end; stop > at && stop[-1] == '\r';)
            stop--;
        splitter.line++;
        if (*at == '#' || is_in_directive) {
            source->has_directives = true;
            is_after_directive = is_open(&splitter);
            is_in_directive = stop > at && stop[-1] == '\\';
        } else if (form.is_fixed) {
            /* Only the next line of code tells whether the directive was within a statement. */
            width = take_fixed_line(&splitter, at, stop);
            splitter.open.has_directive |=
                width && is_after_directive && splitter.open.text == open;
            is_after_directive &= !width;
        } else {
            splitter.open.has_directive |= is_after_directive;
            is_after_directive = false;
            width = take_free_line(&splitter, at, stop);
        }
        splitter.has_failed |= !vec_push(&source->widths, width);
    }
    if (source->texts)
        end_statement(&splitter);
    return source->texts && !splitter.has_failed;
}

void fortran_source_free(struct fortran_source *source)
{
    free(source->statements.items);
    free(source->widths.items);
    free(source->texts);
}

/* It has read on to the end of the line, or past the semicolon. */
static bool ends_at(const struct fortran_statement *statement, uint32_t width, uint32_t column)
{
    if (column < statement->column)
        return false;
    if (statement->next_column)
        return column < statement->next_column;
    return column == width || (column < width && column >= SHORTEST_CUT) ||
           width == FORTRAN_DIRECTIVE_WIDTH;
}

static size_t count_before(const struct fortran_source *source, uint32_t line)
{
    size_t low = 0;

    for (size_t high = source->statements.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (source->statements.items[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *fortran_source_from(const struct fortran_source *source, uint32_t line)
{
    size_t first = count_before(source, line);

    return first < source->statements.count ? source->texts + source->statements.items[first].text
                                            : NULL;
}

const char *fortran_source_find(const struct fortran_source *source, uint32_t line, uint32_t column,
                                bool is_exact)
{
    const struct fortran_statement *statements = source->statements.items;

    for (size_t i = count_before(source, line);
         i < source->statements.count && statements[i].line == line; i++) {
        const struct fortran_statement *each = &statements[i];

        if (is_exact && column ? ends_at(each, source->widths.items[line - 1], column)
                               : !each->shares_line && !each->next_column)
            return each->has_directive ? NULL : source->texts + each->text;
    }
    return NULL;
}
