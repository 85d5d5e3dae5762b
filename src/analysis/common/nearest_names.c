/* Ranks names by edit distance, without regard to case. */
#include "analysis/common/nearest_names.h"

#include <ctype.h>
#include <stdio.h>

#include "base/bytes.h"

#define EDIT 1000

static bool is_same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits within the name count more than letters before or after the match, so a part finds it. Two
 * letters that have changed places are one edit. */
static size_t distance_to(const struct names *names, const char *name)
{
    size_t size = MIN(names->wanted_size, NAMES_LETTERS), rows[3][NAMES_LETTERS + 1] = {{0}},
           best = size;
    size_t name_size = strlen(name);
    const char *wanted = names->wanted;

    for (size_t i = 0; i <= size; i++)
        rows[0][i] = i;
    for (size_t n = 1; n <= MIN(name_size, 4 * (size_t)NAMES_LETTERS); n++) {
        size_t *row = rows[n % 3], *last = rows[(n + 2) % 3], *older = rows[(n + 1) % 3];

        for (size_t i = 1; i <= size; i++) {
            row[i] = MIN(last[i - 1] + !is_same(name[n - 1], wanted[i - 1]),
                         MIN(last[i], row[i - 1]) + 1);
            if (n > 1 && i > 1 && is_same(name[n - 1], wanted[i - 2]) &&
                is_same(name[n - 2], wanted[i - 1]))
                row[i] = MIN(row[i], older[i - 2] + 1);
        }
        best = MIN(best, row[size]);
    }
    return EDIT * best + MIN(MAX(name_size, size) - MIN(name_size, size), EDIT - 1);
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

void names_keep_likely(struct names *names)
{
    size_t most =
        MIN((MIN(names->wanted_size, NAMES_LETTERS) + 1) / 3, names->nearest->distance / EDIT);

    while (names->count && names->nearest[names->count - 1].distance / EDIT > most) {
        names->count--;
        names->has_more = false;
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
