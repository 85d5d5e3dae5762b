/* Output folders that appear whole or not at all, and replace only an earlier output. */
#ifndef OUTPUT_EXPORT_FOLDER_H
#define OUTPUT_EXPORT_FOLDER_H

#include <limits.h>

#include "output/export/export.h"

/* Whether a format could have written a file of this name. */
typedef bool is_ours_fn(const char *name);

/* Creates a hidden folder beside `path`, which goes away if memory runs out. Returns 0 or reports a
 * failure. */
int folder_start(char temporary[PATH_MAX], const char *path, struct report *report);

/* Returns 0 if nothing is at `path`, an empty folder or an earlier output; else reports a failure.
 * Other tracers give their files the same names, so `signature` must be near the start of the file
 * `signed_path` too. */
int folder_check(const char *path, is_ours_fn *is_ours, const char *signed_path,
                 const char *signature, struct report *report);

/* Removes a folder of files and of folders of files. */
void folder_remove(const char *path);

/* Gives `from`, and all in it, the access that the input and anything at `path` allow. */
void folder_grant(const char *from, const char *path, const struct trace_set *input);

/* Puts a checked folder in place of any that is there. Returns 0 or reports a failure. */
int folder_replace(const char *from, const char *path, struct report *report);

#endif
