/* Gives definitions their roles: the stored ones, or in an older trace those of their names. */
#include "config.h"

#include "read/roles.h"

static bool has_layout_of(const struct definition *definition, enum role role)
{
    const struct role_definition *own = &role_definitions[role];

    if (definition->kind != own->kind || definition->field_count != own->field_count)
        return false;
    for (size_t i = 0; i < own->field_count; i++)
        if (definition->fields[i].type != own->fields[i].type)
            return false;
    return true;
}

/* Heaps, types and events each have names of their own. */
static enum role role_with_name(const struct definition *definition)
{
    for (enum role role = ROLE_NONE + 1; role < ROLE_COUNT; role++)
        if (MAX(definition->kind, DEFINES_HEAP - 1) ==
                MAX(role_definitions[role].kind, DEFINES_HEAP - 1) &&
            !strcmp(definition->name, role_definitions[role].name))
            return role;
    return ROLE_NONE;
}

static enum role find_role(const struct process *process, const struct definition *definition)
{
    enum role role = process->has_roles ? definition->role : role_with_name(definition);

    return role && has_layout_of(definition, role) ? role : ROLE_NONE;
}

static const void *rename_definition(struct trace_set *input, const struct definition *definition,
                                     const char *name)
{
    union definition_room copy;
    size_t size = definition_size(definition->field_count);

    memcpy(&copy, definition, size);
    copy.definition.name = name;
    return trace_set_intern(input, &copy, size);
}

bool roles_assign(struct process *process)
{
    struct table_slot *slots = process->definitions.slots;

    for (size_t i = 0; i < process->definitions.capacity; i++)
        if (slots[i].value && !find_role(process, slots[i].value))
            process->taken_role_names |= 1u << role_with_name(slots[i].value);
    for (size_t i = 0; i < process->definitions.capacity; i++) {
        enum role role = slots[i].value ? find_role(process, slots[i].value) : ROLE_NONE;
        const struct role_definition *own = &role_definitions[role];

        if (!role)
            continue;
        const void *renamed =
            rename_definition(process->input, slots[i].value,
                              process->taken_role_names >> role & 1 ? own->other_name : own->name);
        if (!renamed)
            return false;
        slots[i].value = (void *)renamed;
        process->roles |= 1u << role;
    }
    return true;
}

const char *roles_name(const struct trace_set *input, enum role role)
{
    VEC_FOR_EACH (process, &input->processes)
        if (process->taken_role_names >> role & 1)
            return role_definitions[role].other_name;
    return role_definitions[role].name;
}

const char *roles_find_heap(const struct trace_set *input, const char *name)
{

    for (size_t i = 0; !name && i < input->processes.count; i++)
        if (input->processes.items[i]->roles >> ROLE_MALLOC_HEAP & 1)
            return roles_name(input, ROLE_MALLOC_HEAP);
    name = name ? name : "malloc";
    for (enum role role = ROLE_MALLOC_HEAP; role <= ROLE_MAPPING_HEAP; role++)
        if (!strcmp(name, roles_name(input, role)) ||
            !strcmp(name, role_definitions[role].other_name))
            return roles_name(input, role);
    return name;
}
