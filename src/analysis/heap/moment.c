/* Parses moments. */
#include "config.h"

#include "analysis/heap/moment.h"

#include "base/parse.h"

bool moment_parse(struct moment *moment, const char *text)
{
    const char *number = strrchr(text, '#');

    *moment = (struct moment){.text = text, .occurrence = 1};
    if (parse_is_word(text, "end"))
        return true;
    moment->kind = parse_is_word(text, "peak")              ? MOMENT_PEAK
                   : filter_parse_time(&moment->time, text) ? MOMENT_TIME
                                                            : MOMENT_MARK;
    if (!strncmp(text, "mark:", strlen("mark:"))) {
        moment->name = text + strlen("mark:");
        moment->name_size = strlen(moment->name);
        return true;
    }
    if (number && parse_is_word(number + 1, "last"))
        moment->occurrence = MOMENT_LAST;
    else if (!number || !parse_number(number + 1, &moment->occurrence))
        number = text + strlen(text);
    moment->is_span_end = *text == '/';
    moment->name = text + moment->is_span_end;
    moment->name_size = (size_t)(number - moment->name);
    return moment->name_size && moment->occurrence;
}

bool moment_matches(const struct moment *moment, const litl_event_t *event)
{
    if (moment->role)
        return role_of(event->name) == moment->role;
    return moment->is_span_end == (event->kind == LITL_KIND_END) &&
           !strncmp(event->name, moment->name, moment->name_size) &&
           !event->name[moment->name_size];
}
