/* Reads and applies suppressions. */
#include "config.h"

#include "heap/suppress.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/parse.h"
#include "base/text_file.h"

/* A pattern matches anywhere in a name, unless ^ or $ ties it to an end. Only * is a wildcard. */
static char *to_wildcard(const char *pattern)
{
    char *wildcard = must_alloc(2 * strlen(pattern) + 3, 1), *to = wildcard;

    if (*pattern == '^')
        pattern++;
    else
        *to++ = '*';
    for (; *pattern && strcmp(pattern, "$") != 0; pattern++) {
        if (strchr("?[\\", *pattern))
            *to++ = '\\';
        *to++ = *pattern;
    }
    *to = *pattern ? '\0' : '*';
    return wildcard;
}

int suppress_read(struct suppressions *suppressions, const char *path, struct report *report)
{
    struct text_file file;
    int result = text_file_open(&file, path, report);

    for (char *line; !result && (line = text_file_line(&file));) {
        if (!*(line = text_trim(line)) || *line == '#')
            continue;
        char *colon = strchr(line, ':'), *pattern = colon ? text_trim(colon + 1) : line;
        if (colon)
            *colon = '\0';
        if (!colon || !parse_is_word(line, "leak") || !*pattern) {
            result = report_failure(report, EINVAL,
                                    "%s:%zu: expected leak:PATTERN, such as leak:parse_config",
                                    path, file.line);
            break;
        }
        must_push(&suppressions->list, (struct suppression){0});
        struct suppression *added = &suppressions->list.items[suppressions->list.count - 1];
        must((added->pattern = strdup(pattern)));
        added->wildcard = to_wildcard(pattern);
    }
    text_file_close(&file);
    return result;
}

static bool matches(const struct suppression *suppression, const char *text)
{
    return *text && !fnmatch(suppression->wildcard, text, 0);
}

/* The number of the first that matches, or their count. */
static size_t judge(struct suppressions *suppressions, const struct location *location)
{
    uintptr_t verdict = (uintptr_t)table_get(&suppressions->verdicts, location->id);
    const struct suppression *list = suppressions->list.items;
    size_t at = 0;

    if (verdict)
        return verdict - 1;
    while (at < suppressions->list.count && !matches(&list[at], location->function) &&
           !matches(&list[at], location->file) && !matches(&list[at], location->module))
        at++;
    must(table_put(&suppressions->verdicts, location->id, (void *)(at + 1)));
    return at;
}

struct suppression *suppress_match(struct suppressions *suppressions, struct calls *calls,
                                   const struct origin *origin)
{
    bool by_function = calls->by_function;

    if (!suppressions->list.count)
        return NULL;
    calls->by_function = false;
    calls_unfold_whole(calls, origin);
    calls->by_function = by_function;
    for (size_t i = 0; i < calls->stack.count; i++) {
        size_t at = judge(suppressions, calls->stack.items[i]);

        if (at < suppressions->list.count)
            return &suppressions->list.items[at];
    }
    return NULL;
}

void suppress_free(struct suppressions *suppressions)
{
    for (size_t i = 0; i < suppressions->list.count; i++) {
        free(suppressions->list.items[i].pattern);
        free(suppressions->list.items[i].wildcard);
    }
    free(suppressions->list.items);
    table_free(&suppressions->verdicts, NULL);
}
