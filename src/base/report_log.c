/* Stores messages, and delivers them later. */
#include "base/report_log.h"

#include <string.h>

enum { NOTE = 'n', DAMAGE = 'd', FAILURE = 'f', NO_MEMORY = 'm' };

static void add(struct report_log *log, char kind, const char *text)
{
    size_t size = strlen(text) + 1;

    if (!vec_reserve(&log->bytes, log->bytes.count + 1 + size) || !log->bytes.items) {
        log->has_failed = true;
        return;
    }
    log->bytes.items[log->bytes.count++] = kind;
    memcpy(log->bytes.items + log->bytes.count, text, size);
    log->bytes.count += size;
}

static void hear(void *log, litl_severity_t severity, const char *message)
{
    add(log, severity == LITL_NOTE ? NOTE : DAMAGE, message);
}

void report_log_attach(struct report_log *log, struct report *report, const struct report *parent)
{
    report->function = hear;
    report->context = log;
    report->progress = NULL;
    report->hints = parent->hints;
    report->trouble = 0;
    report->lacked_memory = false;
    report->message[0] = '\0';
}

void report_log_end(struct report_log *log, const struct report *report, int result)
{
    if (report->lacked_memory)
        add(log, NO_MEMORY, "");
    if (result)
        add(log, FAILURE, report->message);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

struct report_log *report_log_sort(struct report_log *log)
{
    struct report_log sorted = {.has_failed = log->has_failed};
    VEC(char *) texts = {0};

    for (size_t at = 0; at < log->bytes.count; at += strlen(log->bytes.items + at) + 1)
        sorted.has_failed |= !vec_push(&texts, log->bytes.items + at);
    vec_sort(&texts, compare_texts);
    VEC_FOR_EACH (text, &texts)
        add(&sorted, *text, text + 1);
    free(texts.items);
    free(log->bytes.items);
    *log = sorted;
    return log;
}

int report_log_replay(struct report_log *log, struct report *to, int result)
{
    for (size_t at = 0; at < log->bytes.count; at += strlen(log->bytes.items + at) + 1) {
        char kind = log->bytes.items[at++];
        const char *text = log->bytes.items + at;

        if (kind == NOTE)
            report_note(to, "%s", text);
        else if (kind == DAMAGE)
            report_damage(to, "%s", text);
        else if (kind == FAILURE)
            report_failure(to, -result, "%s", text);
        else
            to->lacked_memory = true;
    }
    if (log->has_failed && !result)
        result = report_no_memory(to);
    log->bytes.count = 0;
    log->has_failed = false;
    return result;
}
