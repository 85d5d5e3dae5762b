/* Output files that appear whole or not at all. */
#ifndef BASE_OUTFILE_H
#define BASE_OUTFILE_H

#include <stdbool.h>

#include "base/report.h"

struct outfile {
    int fd;
    const char *name; /* the caller's, for messages */
    char *target;     /* null when writing straight to a device, a pipe or stdout */
    char *temporary;
};

/* All of these return 0 or report a failure. */
int outfile_open(struct outfile *file, const char *path, struct report *report);

/* Puts the file in place if `result` is 0, and otherwise removes it and returns `result`. */
int outfile_close(struct outfile *file, int result, struct report *report);

/* Unless `what` is null, the file that the next output replaces is kept as NAME.replaced-1, or
 * under the next free number, with a note that calls it `what`. */
void outfile_keep_old(const char *what);

/* The length of what such a name adds to NAME, or 0 for any other. */
size_t outfile_backup_ending(const char *path);

int outfile_write_failed(const struct outfile *file, int errnum, struct report *report);

/* Fails if `path` is one of the inputs, under any name. */
int outfile_check_inputs(const char *path, char *const *inputs, size_t count,
                         struct report *report);

/* Whether a recorder holds the file's lock. */
bool outfile_is_being_recorded(const char *path);

/* Creates a folder and those above it. */
int outfile_make_folder(const char *path, struct report *report);

/* For a command's signal handler: removes the temporary file being written, if any. */
void outfile_abandon(void);

#endif
