/* Formats and delivers messages. */
#include "base/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void format_message(char *message, size_t size, const char *format, va_list arguments)
{
    vsnprintf(message, size, format, arguments);
    /* Messages quote text from files, which must not drive the user's terminal. */
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
}

#define FORMAT_INTO(message, format)                                 \
    do {                                                             \
        va_list arguments;                                           \
        va_start(arguments, format);                                 \
        format_message(message, sizeof(message), format, arguments); \
        va_end(arguments);                                           \
    } while (0)

void report_note(struct report *report, const char *format, ...)
{
    char message[sizeof report->message];

    FORMAT_INTO(message, format);
    if (report->function)
        report->function(report->context, LITL_NOTE, message);
}

void report_damage(struct report *report, const char *format, ...)
{
    FORMAT_INTO(report->message, format);
    if (!report->trouble)
        report->trouble = -EBADMSG;
    if (report->function)
        report->function(report->context, LITL_DAMAGE, report->message);
}

int report_failure(struct report *report, int errnum, const char *format, ...)
{
    FORMAT_INTO(report->message, format);
    return errnum > 0 ? -errnum : -EIO;
}

int report_no_memory(struct report *report)
{
    return report_failure(report, ENOMEM, "out of memory");
}

void report_to_stderr(void *context, litl_severity_t severity, const char *message)
{
    (void)severity;
    fprintf(stderr, "%s: %s\n", (const char *)context, message);
}
