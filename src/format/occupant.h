/* What lies at a path that is about to be written. Safe in signal handlers. */
#ifndef FORMAT_OCCUPANT_H
#define FORMAT_OCCUPANT_H

#include <sys/stat.h>

#include "format/layout.h"

/* An unfinished trace from another node counts as live until it has not changed for this long. */
#define OCCUPANT_LEASE_SECONDS 3600

enum occupant_kind {
    OCCUPANT_NONE,
    OCCUPANT_EMPTY,
    OCCUPANT_TRACE,   /* of either format, which nobody is writing */
    OCCUPANT_LIVE,    /* a file that somebody is writing, or may be */
    OCCUPANT_FOREIGN, /* any other regular file, or one that cannot be read */
    OCCUPANT_SPECIAL  /* a folder, a device or a pipe */
};

struct occupant {
    enum occupant_kind kind;
    int errnum;           /* why it cannot be read, or 0 */
    bool is_side_file;    /* among the foreign ones */
    struct header header; /* zero unless the file starts with a valid one */
    struct stat status;
};

/* Follows symbolic links. Returns `occupant->kind`. */
enum occupant_kind occupant_look(struct occupant *occupant, const char *path);

/* The seconds since it was written; a time in the future counts the same way. */
int64_t occupant_age(const struct occupant *occupant);

#endif
