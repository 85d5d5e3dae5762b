/* Reads choices and counts. */
#include "config.h"

#include "utils/common/cli_words.h"

#include <stdio.h>

#include "base/parse.h"

unsigned cli_choose(const struct command *command, const char *option, const char *text,
                    const char *const *words)
{
    struct names names = {.wanted = text, .wanted_size = strlen(text)};

    for (unsigned i = 0; words[i]; i++) {
        if (parse_is_word(text, words[i]))
            return i;
        names_offer(&names, words[i]);
    }
    cli_usage_error(command, "--%s takes %s, not \"%s\"", option, names_list(&names), text);
}

size_t cli_count(const struct command *command, const char *text)
{
    uint64_t count;

    if (!parse_number(text, &count))
        cli_usage_error(command, "\"%s\" is not a number", text);
    return (size_t)MIN(count, SIZE_MAX);
}

struct phrase cli_refuse_subcommand(struct names *names, const char *help)
{
    struct phrase phrase;

    names_keep_likely(names);
    snprintf(phrase.text, sizeof phrase.text,
             names->count ? "\"%.100s\" is not a command; did you mean \"%s\"?"
                          : "\"%.100s\" is not a command; %s lists them",
             names->wanted, names->count ? names->nearest->name : help);
    return phrase;
}
