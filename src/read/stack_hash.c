/* Hashes frames by their modules' builds and their offsets, or by the names that the trace holds.
 */
#include "config.h"

#include "read/stack_hash.h"

static uint64_t add_number(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * 0x9e3779b97f4a7c15u;
    return (hash ^ hash >> 29) + 1;
}

static uint64_t add_text(uint64_t hash, const char *text)
{
    return add_number(hash, text ? hash_string(1, text) : 0);
}

static uint64_t hash_site(const struct site *site)
{
    const struct place *place =
        site_is_python(site) ? site->place : table_get(&site->process->stored_places, site->id);
    const struct module *module = site->module;
    uint64_t hash = add_number(1, site->offset);

    if (module)
        hash = add_text(add_text(hash, module->path), module->build_id);
    if (place)
        hash = add_text(add_text(add_text(hash, place->linkage_names), place->callee),
                        place->variable);
    for (size_t i = 0; place && i < place->count; i++)
        hash = add_number(add_text(add_text(hash, place->items[i].function), place->items[i].file),
                          place->items[i].line);
    return hash;
}

bool stack_hash(struct table *known, struct process *process, uint32_t stack, uint64_t *hash)
{
    const struct frame *frame = stacks_find(process, stack);

    *hash = add_number(*hash, stack != 0);
    for (size_t depth = 0; frame && depth <= MAX_FRAMES; depth++, frame = frame_caller(frame)) {
        uint64_t *own = frame->site ? table_get(known, (uintptr_t)frame->site) : &(uint64_t){0};

        if (!own) {
            if (!(own = table_add(known, (uintptr_t)frame->site, sizeof *own)))
                return false;
            *own = hash_site(frame->site);
        }
        *hash = add_number(*hash, *own + frame->public.is_cut);
    }
    return true;
}
