/* Small files that people type, line by line: UTF-8 or UTF-16, with any system's line ends. */
#ifndef BASE_TEXT_FILE_H
#define BASE_TEXT_FILE_H

#include "base/out.h"

#define TEXT_FILE_MAX_MIB 256

struct text_file {
    struct out text;
    char *next;
    size_t line; /* the number of the one given last */
};

/* "-" is stdin. Returns 0 or reports a failure; close the file in either case. */
int text_file_open(struct text_file *file, const char *path, struct report *report);

/* In UTF-8 and without its end; valid until the file is closed. Null after the last. */
char *text_file_line(struct text_file *file);
void text_file_close(struct text_file *file);

/* Cuts off the spaces and tabs at both ends. */
char *text_trim(char *text);

#endif
