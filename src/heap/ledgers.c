/* Opens ledgers by their heaps' names. */
#include "config.h"

#include "heap/ledgers.h"

struct ledger *ledgers_find(struct ledgers *ledgers, const char *heap)
{
    struct ledger *ledger = table_get(&ledgers->by_name, (uintptr_t)heap);

    for (size_t i = 0; !ledger && i < ledgers->list.count; i++)
        if (role_names_equal(ledgers->list.items[i]->heap, heap))
            must(table_put(&ledgers->by_name, (uintptr_t)heap, ledger = ledgers->list.items[i]));
    if (ledger || ledgers->is_full)
        return ledger;
    if ((ledgers->is_full = ledgers->list.count == LEDGERS_MAX)) {
        report_note(&ledgers->input->report, "left out the heaps past the first %d", LEDGERS_MAX);
        return NULL;
    }
    ledger = must_alloc(1, sizeof *ledger);
    ledger_open(ledger, ledgers->input, ledgers->filter, heap);
    must_push(&ledgers->list, ledger);
    return ledger;
}

void ledgers_close(struct ledgers *ledgers)
{
    for (size_t i = 0; i < ledgers->list.count; i++) {
        ledger_close(ledgers->list.items[i]);
        free(ledgers->list.items[i]);
    }
    free(ledgers->list.items);
    table_free(&ledgers->by_name, NULL);
}
