/* Collects notes, each once. */
#include "config.h"

#include "analysis/common/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void notes_add(struct notes *notes, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    for (size_t i = 0; text && i < notes->list.count; i++)
        if (!strcmp(notes->list.items[i], text)) {
            free(text);
            return;
        }
    if (!text || !vec_push(&notes->list, text)) {
        notes->has_failed = true;
        free(text);
    }
}

void notes_report(const struct notes *notes, struct report *report)
{
    for (size_t i = 0; i < notes->list.count; i++)
        report_note(report, "%s", notes->list.items[i]);
}

void notes_free(struct notes *notes)
{
    for (size_t i = 0; i < notes->list.count; i++)
        free(notes->list.items[i]);
    free(notes->list.items);
    *notes = (struct notes){0};
}
