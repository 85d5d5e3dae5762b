/* Words a list of numbers as in 0-3,7. */
#ifndef BASE_RANGE_LIST_H
#define BASE_RANGE_LIST_H

#include <inttypes.h>
#include <stdio.h>

#define RANGE_LIST_MAX 20

/* Zero it, and set `limit`, which is at most RANGE_LIST_MAX. Further ranges become "...". */
struct range_list {
    size_t limit, ranges, size;
    uint64_t numbers; /* in all ranges, shown or not */
    char text[RANGE_LIST_MAX * 42 + 8];
};

/* Does nothing if `first` is past `last`. */
static inline void range_list_add(struct range_list *list, uint64_t first, uint64_t last)
{
    char *to = list->text + list->size;
    size_t room = sizeof list->text - list->size;

    if (first > last)
        return;
    list->numbers += last - first + 1;
    if (list->ranges < list->limit)
        list->size +=
            (size_t)snprintf(to, room, first < last ? "%s%" PRIu64 "-%" PRIu64 : "%s%" PRIu64,
                             list->ranges ? "," : "", first, last);
    else
        snprintf(to, room, ",...");
    list->ranges++;
}

#endif
