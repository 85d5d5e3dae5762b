/* Output files that appear whole or not at all, destroy no trace, and are private until told. */
#ifndef FORMAT_OUTFILE_H
#define FORMAT_OUTFILE_H

#include <stdbool.h>

#include "base/access.h"
#include "base/report.h"

enum outfile_kind {
    OUTFILE_OTHER, /* replaces any file but a trace */
    OUTFILE_TRACE, /* follows the rule of format/replace.h */
    OUTFILE_OWN    /* a new form of the trace that is there, whose name the caller holds */
};

struct outfile {
    int fd;
    const char *name; /* the caller's, for messages */
    char *target;     /* null when writing straight to a device, a pipe or stdout */
    char *temporary;
    enum outfile_kind kind;
    struct access access;
};

/* All of these return 0 or report a failure. The file gets no more `access` than the one that it
 * replaces has. */
int outfile_create(struct outfile *file, const char *path, enum outfile_kind kind,
                   struct access access, struct report *report);

/* Puts the file in place if `result` is 0, and otherwise removes it and returns `result`. */
int outfile_close(struct outfile *file, int result, struct report *report);

/* Fails if what is at `path` may not be replaced by this kind of output. */
int outfile_check(const char *path, enum outfile_kind kind, struct report *report);

struct replacement;

/* Words a failure of replace_begin or replace_vacate. */
int outfile_cannot_replace(const struct replacement *replacement, int result,
                           struct report *report);

int outfile_write_failed(const struct outfile *file, int errnum, struct report *report);

/* Fails if writing `path` would cost one of the inputs, under any name. */
int outfile_check_inputs(const char *path, char *const *inputs, size_t count,
                         struct report *report);

/* Whether it is a link to standard output, which is then written to as it is. */
bool outfile_is_stdout(const char *path);

/* Whether a recorder is writing the file, or may be. */
bool outfile_is_being_recorded(const char *path);

/* Creates a folder, with this access, and those above it. */
int outfile_make_folder(const char *path, struct access access, struct report *report);

/* For a command's signal handler: removes the temporary file being written, if any. */
void outfile_abandon(void);

#endif
