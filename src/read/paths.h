/* The traces that a command line names: files, the files in folders, and those in @LIST. */
#ifndef READ_PATHS_H
#define READ_PATHS_H

#include "base/vec.h"
#include "read/source.h"

/* A zeroed one is empty. It owns its strings. */
struct paths {
    VEC(char *) names;
};

/* Leaves out what belongs to a trace that is among them: its side file and its children's folder.
 * Also leaves out the kept traces of earlier runs, where a folder or a pattern brings them along.
 * Returns 0 or reports a failure. */
int paths_expand(struct paths *paths, char *const *arguments, size_t count, struct report *report);
void paths_free(struct paths *paths);

/* Whether it is named like a side file or a folder of children. */
bool paths_may_be_companion(const char *path);

/* Whether its bytes look like a trace of either format, even a damaged one: 1, 0, or a
 * negative errno value if it cannot be opened. */
int paths_holds_trace(const char *path);

#endif
