/* Finds the names that are nearest to one that the user has mistyped. */
#ifndef ANALYSIS_COMMON_NEAREST_NAMES_H
#define ANALYSIS_COMMON_NEAREST_NAMES_H

#include <stdbool.h>
#include <stddef.h>

#define NAMES_KEPT 6
#define NAMES_LETTERS 100 /* that are compared, and shown */

/* Set the first two, and zero the rest. */
struct names {
    const char *wanted;
    size_t wanted_size;

    bool has_wanted, has_more;
    size_t count;
    struct {
        const char *name;
        size_t distance;
    } nearest[NAMES_KEPT];
    char list[NAMES_KEPT * (NAMES_LETTERS + 4) + 8];
};

void names_offer(struct names *names, const char *name);

/* After the offers: keeps those with the fewest edits, and none if a third of the letters is not
 * enough. */
void names_keep_likely(struct names *names);

/* "a", "b", "c", the nearest first. Empty if none was offered. */
const char *names_list(struct names *names);

#endif
