/* Puts the names of a process's sites into chunks, which merging then writes with it. */
#include <stdlib.h>

#include "analysis/symbols/symbols.h"
#include "format/meta.h"

#define CHUNK_TARGET ((size_t)256 << 10)
#define PLACE_BOUND \
    (META_OVERHEAD + (PLACE_MAX_ITEMS + 1) * (3 * META_OVERHEAD + 2 * (size_t)MAX_NAME_BYTES))

static uint8_t *put_name(uint8_t *to, unsigned tag, const char *name)
{
    return meta_put_bytes(to, tag, name, strnlen(name, MAX_NAME_BYTES));
}

static uint8_t *put_place(uint8_t *to, const struct site *site, const struct place *place)
{
    to = meta_put_number(to, SYMBOL_SITE, site->id);
    for (const struct place_item *item = place->items; item < place->items + place->count; item++) {
        to = put_name(to, SYMBOL_FUNCTION, item->function);
        if (*item->file)
            to = meta_put_number(put_name(to, SYMBOL_FILE, item->file), SYMBOL_LINE, item->line);
    }
    if (place->linkage_names)
        to = put_name(to, SYMBOL_LINKAGE_NAME, place->linkage_names);
    return place->callee ? put_name(to, SYMBOL_CALLEE, place->callee) : to;
}

/* Sites that have no name here are left out, so that another machine may still find one. */
static bool store_sites(struct process *process, const struct table *sites, uint8_t *payload)
{
    struct trace_set *input = process->input;
    uint8_t *to = payload;

    for (size_t i = 0; i < sites->capacity; i++) {
        struct site *site = sites->slots[i].value;

        if (!site || table_get(&process->stored_places, site->id) ||
            !input->name_site(input->namer, site)->count)
            continue;
        to = put_place(to, site, site->place);
        if ((size_t)(to - payload) < CHUNK_TARGET)
            continue;
        if (!trace_set_add_chunk(process, CHUNK_SYMBOLS, payload, (size_t)(to - payload)))
            return false;
        to = payload;
    }
    return to == payload ||
           trace_set_add_chunk(process, CHUNK_SYMBOLS, payload, (size_t)(to - payload));
}

int symbols_store_sites(struct process *process, const struct table *sites)
{
    uint8_t *payload = malloc(CHUNK_TARGET + PLACE_BOUND);
    bool has_memory = payload && store_sites(process, sites, payload);

    free(payload);
    return has_memory ? 0 : report_no_memory(&process->input->report);
}

int symbols_store(struct trace_set *input)
{
    int result = 0;

    for (size_t i = 0; !result && i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];

        stacks_load(process);
        result = symbols_store_sites(process, &process->sites);
    }
    return result;
}
