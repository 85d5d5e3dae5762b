/* Replaces the definitions of functions that have only a place. */
#include "config.h"

#include "read/function_names.h"

#include <stdlib.h>

#include "format/meta.h"
#include "read/roles.h"

#define CHUNK_TARGET ((size_t)256 << 10)

static bool lacks_name(const struct definition *definition)
{
    return definition && definition->module && !definition->field_count && !definition->role;
}

bool functions_lack_names(const struct trace_set *set, size_t first)
{
    for (size_t i = first; i < set->processes.count; i++) {
        const struct table *definitions = &set->processes.items[i]->definitions;

        for (size_t n = 0; n < definitions->capacity; n++)
            if (lacks_name(definitions->slots[n].value))
                return true;
    }
    return false;
}

static uint8_t *put_definition(uint8_t *to, uint64_t id, const struct definition *definition)
{
    to = meta_put_number(to, DEFINITION_ID, id);
    to = meta_put_number(to, DEFINITION_KIND, definition->kind);
    to = meta_put_bytes(to, DEFINITION_NAME, definition->name,
                        strnlen(definition->name, MAX_NAME_BYTES));
    to = meta_put_number(to, DEFINITION_TRACER, definition->tracer);
    return meta_put_number(to, DEFINITION_OPERATION, definition->operation);
}

/* `payload` may be null. A function that has no name here keeps its place, so that another machine
 * may still find one. */
static bool name_process(struct process *process, uint8_t *payload, function_name_fn *name_of,
                         void *context)
{
    size_t size = 0;
    bool has_named = false;

    for (size_t i = 0; i < process->definitions.capacity; i++) {
        struct table_slot *slot = &process->definitions.slots[i];
        const struct definition *old = slot->value;
        const struct module *module =
            lacks_name(old) ? table_get(&process->module_ids, old->module) : NULL;
        struct definition named;

        memset(&named, 0, sizeof named);
        if (!module || !(named.name = name_of(context, process, module, old->offset)))
            continue;
        named.kind = old->kind;
        named.tracer = old->tracer;
        named.operation = old->operation;
        const void *copy = trace_set_intern(process->input, &named, sizeof named);
        if (!copy)
            return false;
        slot->value = (void *)copy;
        has_named = true;
        if (payload)
            size = (size_t)(put_definition(payload + size, slot->key, &named) - payload);
        if (size < CHUNK_TARGET)
            continue;
        if (!trace_set_add_chunk(process, CHUNK_DEFINITIONS, payload, size))
            return false;
        size = 0;
    }
    /* A function may have taken the name of one of the recorder's events. */
    return (!has_named || roles_assign(process)) &&
           (!size || trace_set_add_chunk(process, CHUNK_DEFINITIONS, payload, size));
}

bool functions_name_process(struct process *process, function_name_fn *name_of, void *context)
{
    return name_process(process, NULL, name_of, context);
}

int functions_name(struct trace_set *set, size_t first, bool stores, function_name_fn *name_of,
                   void *context)
{
    uint8_t *payload = stores ? malloc(CHUNK_TARGET + MAX_NAME_BYTES + 5 * META_OVERHEAD) : NULL;
    bool has_memory = payload || !stores;

    for (size_t i = first; has_memory && i < set->processes.count; i++)
        has_memory = name_process(set->processes.items[i], payload, name_of, context);
    free(payload);
    return has_memory ? 0 : report_no_memory(&set->report);
}
