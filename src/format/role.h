/* The definitions that the recorder makes for itself. A program may use the same names, so readers
 * tell these by the role that is stored with them. */
#ifndef FORMAT_ROLE_H
#define FORMAT_ROLE_H

#include "format/meta.h"
#include "litl.h"

enum role {
    ROLE_NONE, /* the program's own */
    ROLE_MALLOC_HEAP = 1,
    ROLE_MAPPING_HEAP = 2,
    ROLE_RESIDENT = 3,
    ROLE_PAUSED = 4,
    ROLE_RESUMED = 5,
    ROLE_SNAPSHOT = 6,
    ROLE_NAMING = 7,
    ROLE_COUNT
};

struct role_definition {
    unsigned kind;
    const char *name;
    size_t field_count;
    litl_field_t fields[3];
};

extern const struct role_definition role_definitions[ROLE_COUNT];

#endif
