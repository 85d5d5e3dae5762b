/* Words advice, with options quoted for a shell. */
#include "config.h"

#include "utils/common/advice.h"

#include "analysis/common/nearest_names.h"
#include "base/path.h"

static bool needs_quotes(const char *word)
{
    return !*word || strchr("#~", *word) || strpbrk(word, " \t\n!\"$&'()*;<>?[\\`{|");
}

/* The view doubles a backslash, which a shell undoes only between double quotes. */
static void put_quoted(struct out *line, const char *word)
{
    out_char(line, '\'');
    for (; *word; word++)
        if (*word == '\'' || *word == '\\')
            out_format(line, "'\"%c\"'", *word);
        else
            out_char(line, *word);
    out_char(line, '\'');
}

static void put_option(struct out *line, struct given_option option)
{
    out_format(line, " --%s%s", option.name, option.value ? " " : "");
    if (option.value && needs_quotes(option.value))
        put_quoted(line, option.value);
    else if (option.value)
        out_text(line, option.value);
}

void advise_command(struct view *view, const char *words, const struct given_option first[2],
                    const struct given_option *rest, size_t count)
{
    for (size_t i = 0; i < 2; i++)
        if (first[i].value)
            put_option(&view->scratch, first[i]);
    for (size_t i = 0; i < count; i++)
        put_option(&view->scratch, rest[i]);
    view_say(view, "See more with: %s%s FILE", words, view_scratch_text(view));
}

void advise_skip(struct view *view, const struct location *site)
{
    char *pattern = location_pattern(site);

    view->notes.has_failed |= !pattern;
    put_option(&view->scratch, (struct given_option){"skip", pattern});
    notes_add(&view->notes, "the top site has many callers;%s charges its blocks to them.",
              view_scratch_text(view));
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
    VEC(char *) offers = {0};
    struct names names = names_for(pattern);

    VEC_FOR_EACH (location, &calls->locations) {
        if (!*location->module)
            continue;
        char *offer = *location->function ? location_pattern(location) : NULL;
        if (offer && vec_push(&offers, offer)) {
            names_offer(&names, offer);
        } else if (*location->function) {
            view_fail(view);
            free(offer);
        }
        names_offer(&names, path_base(location->module));
    }
    names_keep_likely(&names);
    notes_add(&view->notes,
              "--skip \"%s\" matches the whole name of no function or library here%s%s%s", pattern,
              names.count ? "; did you mean " : ".", names_list(&names), names.count ? "?" : "");
    VEC_FOR_EACH (offer, &offers)
        free(offer);
    free(offers.items);
}

void advise_on_idle_skips(struct view *view, const struct calls *calls)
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
