/* Each process has its own copy of a name, so the copies are cached by address. */
#include "config.h"

#include "analysis/heap/heap_names.h"

size_t heap_names_find(struct heap_names *names, const char *name, struct report *report)
{
    size_t number = (uintptr_t)table_get(&names->by_address, (uintptr_t)name);

    if (number)
        return number - 1;
    while (number < names->count && !role_names_equal(names->list[number], name))
        number++;
    if (number == HEAPS_MAX && !names->is_full)
        report_note(report, "left out the heaps past the first %d", HEAPS_MAX);
    names->is_full |= number == HEAPS_MAX;
    if (number == names->count && number < HEAPS_MAX)
        names->list[names->count++] = name;
    table_put(&names->by_address, (uintptr_t)name, (void *)(uintptr_t)(number + 1));
    return number;
}
