/* How a new trace takes a name, for the recorder and the commands alike: it never replaces a file
 * that is not a trace, or a live one, and it keeps the previous trace as NAME.old.
 *
 * Call replace_begin; look at `found`; call replace_vacate and put the new file there; then call
 * replace_end. All are safe in signal handlers. Failures are negative errno values. */
#ifndef FORMAT_REPLACE_H
#define FORMAT_REPLACE_H

#include "format/lockfile.h"
#include "format/occupant.h"

#define KEPT_ENDING ".old"

struct replacement {
    /* The caller sets these. */
    const char *name;
    const char *lock_folder; /* null or empty for beside the file */
    bool hides_kept;         /* as .NAME.old, from patterns such as log_* */

    struct occupant found;
    bool has_moved;
    struct lockfile lock;
    char target[PATH_MAX]; /* where symbolic links lead */
    char kept[PATH_MAX];
    char older[PATH_MAX]; /* where the trace kept before waits, until the new one is in place */
};

/* Locks the name against all who use these calls, and sets `found`. Gives -EBUSY if another has the
 * lock or is writing the file. After a failure, the other calls do nothing. */
int replace_begin(struct replacement *replacement);

/* Moves a trace out of the way; an empty file stays. Gives -EEXIST if the file is not a trace, and
 * -ENOTEMPTY if what lies at `kept` is not one that may go. */
int replace_vacate(struct replacement *replacement);

/* Unless the new trace `is_there`, puts everything back. Releases the lock. */
void replace_end(struct replacement *replacement, bool is_there);

/* Names the lock that replace_begin takes beside a file. False if it does not fit. */
bool replace_lock_path(char path[PATH_MAX], const char *target);

/* The length of KEPT_ENDING if the path has it, or else 0. */
size_t replace_kept_ending(const char *path);

#endif
