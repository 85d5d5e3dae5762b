/* Reads and applies suppressions. */
#include "config.h"

#include "analysis/heap/suppress.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/parse.h"
#include "base/text_file.h"
#include "read/stacks.h"

/* A pattern matches anywhere in a name, unless ^ or $ ties it to an end. Only * is a wildcard.
 * LeakSanitizer ignores what follows a $. */
static char *to_wildcard(const char *pattern)
{
    char *wildcard = calloc(2 * strlen(pattern) + 3, 1), *to = wildcard;

    if (!wildcard)
        return NULL;
    if (*pattern == '^')
        pattern++;
    else
        *to++ = '*';
    for (; *pattern && *pattern != '$'; pattern++) {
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
        struct suppression added = {.pattern = strdup(pattern), .wildcard = to_wildcard(pattern)};
        if (!added.pattern || !added.wildcard || !vec_push(&suppressions->list, added)) {
            free(added.pattern);
            free(added.wildcard);
            result = report_no_memory(report);
        }
    }
    text_file_close(&file);
    return result;
}

/* Sets `found` to the first rule that matches, unless it has one. */
static void try_name(struct suppressions *suppressions, const char *name,
                     struct suppression **found)
{
    for (size_t i = 0; !*found && name && *name && i < suppressions->list.count; i++)
        if (!fnmatch(suppressions->list.items[i].wildcard, name, 0))
            *found = &suppressions->list.items[i];
}

static void try_lines(struct suppressions *suppressions, const char *lines,
                      struct suppression **found)
{
    char *copy = strdup(lines), *rest = copy;

    suppressions->has_failed |= !copy;
    while (rest)
        try_name(suppressions, strsep(&rest, "\n"), found);
    free(copy);
}

static const struct place *place_of(struct site *site)
{
    const struct trace_set *input = site ? site->process->input : NULL;

    return input && input->name_site ? input->name_site(input->namer, site) : NULL;
}

/* In LeakSanitizer's order, which decides the rule that a block counts for. It looks at the
 * program's end, when a library that was unloaded is no longer known. */
static struct suppression *judge_site(struct suppressions *suppressions, struct site *site)
{
    const struct module *module = site->module;
    const struct place *place = place_of(site);
    struct suppression *found = NULL;

    if (module ? module->unloaded != INT64_MAX : !site_is_python(site))
        try_name(suppressions, "<unknown module>", &found);
    if (module) {
        try_name(suppressions, module->loaded_as, &found);
        try_name(suppressions, module->path, &found);
    }
    for (size_t i = 0; place && i < place->count; i++) {
        try_name(suppressions, place->items[i].function, &found);
        try_name(suppressions, place->items[i].file, &found);
    }
    if (place && place->linkage_names)
        try_lines(suppressions, place->linkage_names, &found);
    return found;
}

/* A site that matches no rule stands for itself in the table. */
static struct suppression *match_site(struct suppressions *suppressions, struct site *site)
{
    void *found = table_get(&suppressions->verdicts, (uintptr_t)site);

    if (!found) {
        found = judge_site(suppressions, site);
        suppressions->has_failed |=
            !table_put(&suppressions->verdicts, (uintptr_t)site, found ? found : site);
    }
    return found == site ? NULL : found;
}

struct suppression *suppress_match(struct suppressions *suppressions, const struct origin *origin)
{
    struct suppression *found = NULL;

    if (!suppressions->list.count)
        return NULL;
    const struct frame *frame = stacks_find(origin->process, origin->stack);
    const struct place *first = frame ? place_of(frame->site) : NULL;

    /* LeakSanitizer's stacks start with the allocation function. */
    try_name(suppressions, first ? first->callee : frame ? NULL : origin->type, &found);
    for (size_t depth = 0; !found && frame && depth < MAX_FRAMES; depth++) {
        found = frame->site ? match_site(suppressions, frame->site) : NULL;
        frame = frame_caller(frame);
    }
    return found;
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
