/* Notes on --skip: where it would help, and where it has done nothing. */
#include "config.h"

#include "analysis/heap/nearest_names.h"
#include "base/path.h"
#include "utils/litl_heap/heap_command.h"

/* A function with fewer callers says enough about what the memory is for. */
#define MANY_CALLERS 4

static bool has_many_callers(const struct shares *shares, const struct location *site)
{
    struct table callers = {0};
    size_t count = 0;

    for (size_t i = 0; i < shares->parts.count && count < MANY_CALLERS; i++) {
        const struct share_part *part = &shares->parts.items[i];
        struct location *caller =
            part->site == site ? calls_caller(shares->calls, &part->origin) : NULL;

        if (caller && caller->whole_function != site->whole_function &&
            !table_get(&callers, caller->whole_function->id)) {
            must(table_put(&callers, caller->whole_function->id, caller));
            count++;
        }
    }
    table_free(&callers, NULL);
    return count == MANY_CALLERS;
}

void command_suggest_skip(struct view *view, const struct shares *shares)
{
    const struct location *site = shares->list.count ? shares->list.items->site : NULL;
    struct out option;

    if (!site || !*site->function || site->is_wrapper || !has_many_callers(shares, site))
        return;
    char *pattern = location_pattern(site);
    must(pattern && out_init(&option, -1));
    command_put_option(&option, "skip", pattern);
    out_char(&option, '\0');
    must(!option.error);
    notes_add(&view->notes, "the top site has many callers;%s charges its blocks to them.",
              option.start);
    out_free(&option);
    free(pattern);
}

/* The longest stretch without a wildcard is what a name must resemble. */
static struct names names_for(const char *pattern)
{
    struct names names = {.wanted = pattern};

    for (size_t size; *pattern; pattern += MAX(size, 1))
        if ((size = strcspn(pattern, "*?")) > names.wanted_size)
            names = (struct names){.wanted = pattern, .wanted_size = size};
    return names;
}

static void note_idle_skip(struct view *view, const struct calls *calls, const char *pattern)
{
    char **offers = must_alloc(calls->locations.count, sizeof *offers);
    struct names names = names_for(pattern);

    for (size_t i = 0; i < calls->locations.count; i++) {
        const struct location *location = calls->locations.items[i];

        if (!*location->module)
            continue;
        if (*location->function)
            must((offers[i] = location_pattern(location)));
        if (offers[i])
            names_offer(&names, offers[i]);
        names_offer(&names, path_base(location->module));
    }
    names_keep_likely(&names);
    notes_add(&view->notes,
              "--skip \"%s\" matches the whole name of no function or library here%s%s%s", pattern,
              names.count ? "; did you mean " : ".", names_list(&names), names.count ? "?" : "");
    for (size_t i = 0; i < calls->locations.count; i++)
        free(offers[i]);
    free(offers);
}

void command_check_skips(struct view *view, const struct calls *calls)
{
    for (size_t i = 0; calls->locations.count && i < calls->skips.count; i++) {
        size_t at = 0;

        while (at < calls->locations.count &&
               !location_matches(calls->locations.items[at], calls->skips.items[i]))
            at++;
        if (at == calls->locations.count)
            note_idle_skip(view, calls, calls->skips.items[i]);
    }
}
