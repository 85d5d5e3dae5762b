/* Counts marks by name. */
#include "config.h"

#include "analysis/heap/mark_counts.h"

bool mark_counts_add(struct mark_counts *marks, const litl_event_t *event)
{
    uintptr_t number = (uintptr_t)table_get(&marks->numbers, (uintptr_t)event->name);

    if (!number && !(vec_push(&marks->counts, (struct mark_count){.name = event->name}) &&
                     table_put(&marks->numbers, (uintptr_t)event->name,
                               (void *)(number = marks->counts.count))))
        return false;
    struct mark_count *count = &marks->counts.items[number - 1];
    ++*(event->kind == LITL_KIND_END ? &count->ends : &count->begins);
    return true;
}

void mark_counts_free(struct mark_counts *marks)
{
    table_free(&marks->numbers, NULL);
    free(marks->counts.items);
    memset(marks, 0, sizeof *marks);
}

uint64_t mark_counts_sum(const struct mark_count *counts, size_t count, const struct moment *mark)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        litl_event_t event = {.kind = LITL_KIND_BEGIN, .name = counts[i].name};

        sum += moment_matches(mark, &event) ? counts[i].begins : 0;
        event.kind = LITL_KIND_END;
        sum += moment_matches(mark, &event) ? counts[i].ends : 0;
    }
    return sum;
}
