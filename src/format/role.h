/* The definitions that the recorder makes for itself. A program may use the same names, so readers
 * tell these by the role that is stored with them. */
#ifndef FORMAT_ROLE_H
#define FORMAT_ROLE_H

#include "format/meta.h"
#include "litl.h"

#define ROLE_SUFFIX " (litl)"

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
    char name[20];
    char other_name[28]; /* that readers give it where the program has taken the first */
    size_t field_count;
    litl_field_t fields[3];
};

extern const struct role_definition role_definitions[ROLE_COUNT];

/* Readers point the names of the recorder's definitions into the table, so the address of a name
 * tells its role, whatever its text is. */
static inline enum role role_of(const char *name)
{
    uintptr_t offset = (uintptr_t)name - (uintptr_t)role_definitions;

    return offset < sizeof role_definitions ? (enum role)(offset / sizeof *role_definitions)
                                            : ROLE_NONE;
}

/* Whether two names that a reader has given are of one thing. */
static inline bool role_names_equal(const char *a, const char *b)
{
    return role_of(a) == role_of(b) && (role_of(a) || !strcmp(a, b));
}

#endif
