/* The command that says more about a finding, in a form that can be pasted into a shell. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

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

void command_put_option(struct out *line, const char *name, const char *value)
{
    if (!value)
        return;
    out_format(line, " --%s ", name);
    if (needs_quotes(value))
        put_quoted(line, value);
    else
        out_text(line, value);
}

/* Of all findings, only fragmentation is of the chosen moment, and only churn takes --within. */
void command_hint(const struct query *query, const struct finding *finding)
{
    const struct live_heap *live_heap = &query->analysis->whole.live_heap;
    struct out line;

    must(out_init(&line, -1));
    out_text(&line, finding->next);
    command_put_option(&line, "heap", live_heap->is_malloc ? NULL : live_heap->heap);
    if (!strcmp(finding->next, "pages"))
        command_put_option(&line, "at", query->at.text);
    if (!strcmp(finding->next, "churn"))
        command_put_option(&line, "within", query->within);
    for (size_t i = 0; i < query->scope.count; i++) {
        const struct given_option *option = &query->scope.items[i];

        if (option->value)
            command_put_option(&line, option->name, option->value);
        else
            out_format(&line, " --%s", option->name);
    }
    out_char(&line, '\0');
    must(!line.error);
    view_say(query->view, "See more with: litl_heap %s FILE", line.start);
    out_free(&line);
}
