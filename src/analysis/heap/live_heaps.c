/* Opens live heaps by their heaps' names. */
#include "config.h"

#include "analysis/heap/live_heaps.h"

struct live_heap *live_heaps_find(struct live_heaps *live_heaps, const char *heap)
{
    struct live_heap *live_heap = table_get(&live_heaps->by_name, (uintptr_t)heap);

    for (size_t i = 0; !live_heap && i < live_heaps->list.count; i++)
        if (role_names_equal(live_heaps->list.items[i]->heap, heap))
            must(table_put(&live_heaps->by_name, (uintptr_t)heap,
                           live_heap = live_heaps->list.items[i]));
    if (live_heap || live_heaps->is_full)
        return live_heap;
    if ((live_heaps->is_full = live_heaps->list.count == LIVE_HEAPS_MAX)) {
        report_note(&live_heaps->input->report, "left out the heaps past the first %d",
                    LIVE_HEAPS_MAX);
        return NULL;
    }
    live_heap = must_alloc(1, sizeof *live_heap);
    live_heap_open(live_heap, live_heaps->input, live_heaps->filter, heap);
    must_push(&live_heaps->list, live_heap);
    return live_heap;
}

void live_heaps_close(struct live_heaps *live_heaps)
{
    for (size_t i = 0; i < live_heaps->list.count; i++) {
        live_heap_close(live_heaps->list.items[i]);
        free(live_heaps->list.items[i]);
    }
    free(live_heaps->list.items);
    table_free(&live_heaps->by_name, NULL);
}
