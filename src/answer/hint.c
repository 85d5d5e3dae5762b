/* The command that says more about a finding, in a form that can be pasted into a shell. */
#include "config.h"

#include "answer/answer.h"

static bool needs_quotes(const char *word)
{
    return !*word || strchr("#~", *word) || strpbrk(word, " \t\n!\"$&'()*;<>?[\\`{|");
}

/* The sheet doubles a backslash, which a shell undoes only between double quotes. */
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

void answer_put_option(struct out *line, const char *name, const char *value)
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
void answer_hint(const struct question *question, const struct finding *finding)
{
    const struct ledger *ledger = &question->study->whole.ledger;
    struct out line;

    must(out_init(&line, -1));
    out_text(&line, finding->next);
    answer_put_option(&line, "heap", ledger->is_malloc ? NULL : ledger->heap);
    if (!strcmp(finding->next, "pages"))
        answer_put_option(&line, "at", question->at.text);
    if (!strcmp(finding->next, "churn"))
        answer_put_option(&line, "within", question->within);
    for (size_t i = 0; i < question->scope.count; i++) {
        const struct given_option *option = &question->scope.items[i];

        if (option->value)
            answer_put_option(&line, option->name, option->value);
        else
            out_format(&line, " --%s", option->name);
    }
    out_char(&line, '\0');
    must(!line.error);
    sheet_say(question->sheet, "See more with: litl_heap %s FILE", line.start);
    out_free(&line);
}
