/* Puts the names of a process's sites into chunks, which merging then writes with it. */
#include <stdlib.h>

#include "analysis/symbols/statics.h"
#include "analysis/symbols/symbols.h"
#include "format/symbol_texts.h"

#define CHUNK_TARGET ((size_t)256 << 10)
#define PLACE_BOUND \
    (META_OVERHEAD + (PLACE_MAX_ITEMS + 2) * (3 * META_OVERHEAD + 2 * (size_t)MAX_NAME_BYTES))

struct storing {
    uint8_t *payload, *to;
    bool shares_texts, has_failed;
    struct table texts; /* by address: their numbers in the chunk */
};

static void put_name(struct storing *storing, unsigned tag, const char *name)
{
    uintptr_t number = (uintptr_t)table_get(&storing->texts, (uintptr_t)name);

    if (!number)
        storing->to = meta_put_bytes(storing->to, storing->shares_texts ? SYMBOL_TEXT : tag, name,
                                     strnlen(name, MAX_NAME_BYTES));
    if (!storing->shares_texts)
        return;
    if (!number) {
        number = storing->texts.count + 1;
        storing->has_failed |= !table_put(&storing->texts, (uintptr_t)name, (void *)number);
    }
    storing->to = meta_put_number(storing->to, SYMBOL_BY_NUMBER + tag, number);
}

static void put_place(struct storing *storing, const struct site *site, const struct place *place)
{
    storing->to = meta_put_number(storing->to, SYMBOL_SITE, site->id);
    for (const struct place_item *item = place->items; item < place->items + place->count; item++) {
        put_name(storing, SYMBOL_FUNCTION, item->function);
        if (*item->file) {
            put_name(storing, SYMBOL_FILE, item->file);
            storing->to = meta_put_number(storing->to, SYMBOL_LINE, item->line);
        }
    }
    if (place->linkage_names)
        put_name(storing, SYMBOL_LINKAGE_NAME, place->linkage_names);
    if (place->callee)
        put_name(storing, SYMBOL_CALLEE, place->callee);
    if (place->variable)
        storing->to = meta_put_bytes(storing->to, SYMBOL_VARIABLE, place->variable,
                                     strnlen(place->variable, MAX_NAME_BYTES));
}

static void end_chunk(struct storing *storing, struct process *process)
{
    size_t size = (size_t)(storing->to - storing->payload);

    if (size && !storing->has_failed)
        storing->has_failed = !trace_set_add_chunk(process, CHUNK_SYMBOLS, storing->payload, size);
    storing->to = storing->payload;
    table_free(&storing->texts, NULL);
}

/* Sites that have no name here are left out, so that another machine may still find one. */
static int store_sites(struct process *process, const struct table *sites, bool shares_texts)
{
    struct trace_set *input = process->input;
    uint8_t *payload = malloc(CHUNK_TARGET + PLACE_BOUND);
    struct storing storing = {payload, payload, shares_texts, .has_failed = false};

    if (!payload)
        return report_no_memory(&input->report);
    for (size_t i = 0; !storing.has_failed && i < sites->capacity; i++) {
        struct site *site = sites->slots[i].value;

        if (!site || site->link || table_get(&process->stored_places, site->id) ||
            !input->name_site(input->namer, site)->count)
            continue;
        put_place(&storing, site, site->place);
        if ((size_t)(storing.to - payload) >= CHUNK_TARGET)
            end_chunk(&storing, process);
    }
    end_chunk(&storing, process);
    free(payload);
    storing.has_failed |= process->has_page_samples && !statics_store(process);
    return storing.has_failed ? report_no_memory(&input->report) : 0;
}

int symbols_store_sites(struct process *process, const struct table *sites)
{
    return store_sites(process, sites, true);
}

int symbols_store(struct trace_set *input)
{
    int result = 0;

    for (size_t i = 0; !result && i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        stacks_load(process);
        result =
            store_sites(process, &process->sites, process->header.version >= SYMBOL_TEXTS_VERSION);
    }
    return result;
}
