/* The limits that a check is given, and its baseline. */
#ifndef UTILS_COMMON_LIMIT_H
#define UTILS_COMMON_LIMIT_H

#include "analysis/common/units.h"
#include "utils/common/cli.h"

/* A figure of UNIT_SHARE must not fall below its limit, and any other must not rise above. */
struct limit {
    const char *option; /* without its dashes */
    const char *text;
    const char *name; /* of what it is for, `name_size` bytes long; null for the whole run */
    size_t name_size;
    enum unit unit;
    enum {
        LIMIT_FIXED,
        LIMIT_BY_AMOUNT, /* away from the baseline's figure */
        LIMIT_BY_SHARE   /* the same in millionths of that */
    } form;
    uint64_t amount;
};

/* A zeroed one has none. */
struct limits {
    VEC(struct limit) list;
    VEC(char *) baseline; /* its inputs */
};

/* These three exit on a mistake. A time may follow NAME=. The texts must outlive the limits. */
void limits_add(struct limits *limits, const struct command *command, const char *option,
                const char *text, enum unit unit);

/* Takes an input, or a shell pattern for several. */
void limits_add_baseline(struct limits *limits, const char *text);

/* After the last option. `options` lists those that set a limit, in words. */
void limits_check(const struct limits *limits, const struct command *command, const char *options);

void limits_free(struct limits *limits);

/* The furthest that the figure may go. */
uint64_t limit_resolve(const struct limit *limit, uint64_t baseline);

#endif
