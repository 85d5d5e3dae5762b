/* Output folders that appear whole or not at all, and replace only an earlier output. */
#ifndef OUTPUT_EXPORT_FOLDER_H
#define OUTPUT_EXPORT_FOLDER_H

#include <limits.h>

#include "output/export/export.h"

/* Whether a format could have written a file of this name. */
typedef bool is_ours_fn(const char *name);

struct folder {
    char path[PATH_MAX];
    void *reserve; /* listing a folder takes memory, even when it has run out */
};

/* Creates a hidden folder beside `path`. Returns 0 or reports a failure. */
int folder_start(struct folder *folder, const char *path, struct report *report);

/* After a start: removes what is left of it. */
void folder_end(struct folder *folder);

/* Returns 0 if nothing is at `path`, an empty folder or an earlier output; else reports a failure.
 * Other tracers give their files the same names, so `signature` must be near the start of the file
 * `signed_path` too. */
int folder_check(const char *path, is_ours_fn *is_ours, const char *signed_path,
                 const char *signature, struct report *report);

/* Gives `from`, and all in it, the access that the input and anything at `path` allow. */
void folder_grant(const char *from, const char *path, const struct trace_set *input);

/* Puts a checked folder in place of any that is there. Returns 0 or reports a failure. */
int folder_replace(const char *from, const char *path, struct report *report);

#endif
