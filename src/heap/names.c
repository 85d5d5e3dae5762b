/* Ranks names by edit distance, without regard to case. */
#include "heap/names.h"

#include <ctype.h>
#include <stdio.h>

#include "base/bytes.h"

/* Edits within the name count more than letters before or after the match, so a part finds it. */
static size_t distance_to(const struct names *names, const char *name)
{
    size_t size = MIN(names->wanted_size, NAMES_LETTERS), row[NAMES_LETTERS + 1], best = size;
    size_t name_size = strlen(name);

    for (size_t i = 0; i <= size; i++)
        row[i] = i;
    for (const char *at = name; *at && at < name + 4 * (size_t)NAMES_LETTERS; at++) {
        for (size_t i = 1, diagonal = 0; i <= size; i++) {
            size_t swapped = diagonal + (tolower((unsigned char)*at) !=
                                         tolower((unsigned char)names->wanted[i - 1]));

            diagonal = row[i];
            row[i] = MIN(swapped, MIN(row[i], row[i - 1]) + 1);
        }
        best = MIN(best, row[size]);
    }
    return 1000 * best + MIN(MAX(name_size, size) - MIN(name_size, size), 999);
}

void names_offer(struct names *names, const char *name)
{
    size_t at = names->count;

    if (!strncmp(name, names->wanted, names->wanted_size) && !name[names->wanted_size])
        names->has_wanted = true;
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->nearest[i].name, name))
            return;
    size_t distance = distance_to(names, name);
    names->has_more |= names->count == NAMES_KEPT;
    names->count += names->count < NAMES_KEPT;
    for (; at && names->nearest[at - 1].distance > distance; at--)
        if (at < NAMES_KEPT)
            names->nearest[at] = names->nearest[at - 1];
    if (at < NAMES_KEPT) {
        names->nearest[at].name = name;
        names->nearest[at].distance = distance;
    }
}

const char *names_list(struct names *names)
{
    char *to = names->list;

    for (size_t i = 0; i < names->count; i++)
        to += sprintf(to, "%s\"%.*s\"", i ? ", " : "", NAMES_LETTERS, names->nearest[i].name);
    sprintf(to, "%s", names->has_more ? ", ..." : "");
    return names->list;
}
