/* Follows hosts, USE statements and derived types. */
#include "config.h"

#include "analysis/symbols/fortran_scope.h"

#include <dwarf.h>

#include "base/bytes.h"

/* The file may have cycles. */
#define STEPS_MAX 16
#define MODULES_MAX 512

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static bool is_named(Dwarf_Die *die, const char *name)
{
    const char *own = dwarf_diename(die);

    return own && !strcmp(own, name);
}

/* An inlined or cloned function has its names, and its host, where it was defined. */
bool fortran_scope_open(struct fortran_scope *scope, struct object *object, Dwarf_Die *block)
{
    Dwarf_Die start = *block, origin;
    bool has_memory = true, goes_on = true;

    scope->object = object;
    for (int steps = 0; goes_on && steps < STEPS_MAX; steps++) {
        Dwarf_Die *outer = NULL;
        int count = dwarf_getscopes_die(&start, &outer);

        goes_on = false;
        for (int i = 0; i < count && !goes_on; i++) {
            bool has_origin = follow(&outer[i], DW_AT_abstract_origin, &origin);

            has_memory = has_memory && vec_push(&scope->dies, outer[i]);
            if (has_origin && (goes_on = dwarf_tag(&outer[i]) != DW_TAG_lexical_block))
                start = origin;
            else if (has_origin)
                has_memory = has_memory && vec_push(&scope->dies, origin);
        }
        free(outer);
    }
    return has_memory;
}

/* A module that another file defines is only declared in this one's unit. */
static void index_modules(struct object *object)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die top, split, die;

    object->has_fortran_modules = true;
    while (!dwarf_get_units(object->dwarf, unit, &unit, NULL, NULL, &top, &split)) {
        if (split.addr)
            top = split;
        if (!top.addr || !unit_is_fortran(&top))
            continue;
        for (int end = dwarf_child(&top, &die); !end; end = dwarf_siblingof(&die, &die)) {
            const char *name = dwarf_tag(&die) == DW_TAG_module ? dwarf_diename(&die) : NULL;
            uint64_t key = name ? hash_string(0, name) : 0;
            Dwarf_Die *kept = name && !dwarf_hasattr(&die, DW_AT_declaration) &&
                                      !table_get(&object->fortran_modules, key)
                                  ? table_add(&object->fortran_modules, key, sizeof *kept)
                                  : NULL;

            if (kept)
                *kept = die;
        }
    }
}

struct search {
    struct object *object;
    const char *name;
    const void *modules[MODULES_MAX]; /* that have been searched */
    size_t module_count;
    Dwarf_Die found;
};

static bool search_in(struct search *search, Dwarf_Die *parent, unsigned depth);

static bool search_module(struct search *search, const char *name, unsigned depth)
{
    if (!search->object->has_fortran_modules)
        index_modules(search->object);
    Dwarf_Die *module = table_get(&search->object->fortran_modules, hash_string(0, name));

    for (size_t i = 0; module && i < search->module_count; i++)
        if (search->modules[i] == module)
            return false;
    if (!module || search->module_count == MODULES_MAX)
        return false;
    search->modules[search->module_count++] = module;
    return search_in(search, module, depth + 1);
}

static bool is_variable(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);

    return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_constant;
}

/* A renaming has a name of its own. */
static bool is_imported(struct search *search, Dwarf_Die *import)
{
    return follow(import, DW_AT_import, &search->found) && is_variable(&search->found) &&
           is_named(dwarf_hasattr(import, DW_AT_name) ? import : &search->found, search->name);
}

static bool search_in(struct search *search, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die, module;

    if (depth > 4 * STEPS_MAX)
        return false;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (is_variable(&die) && is_named(&die, search->name)) {
            search->found = die;
            return true;
        }
        if (tag == DW_TAG_imported_declaration ? is_imported(search, &die)
            : tag == DW_TAG_common_block || tag == DW_TAG_imported_module
                ? search_in(search, &die, depth + 1)
                : false)
            return true;
    }
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        const char *name =
            dwarf_tag(&die) == DW_TAG_imported_module && follow(&die, DW_AT_import, &module)
                ? dwarf_diename(&module)
                : NULL;

        if (name && search_module(search, name, depth))
            return true;
    }
    return false;
}

/* gfortran wraps a polymorphic entity in a struct, whose first member leads to the data. */
static bool unwrap_class(Dwarf_Die *type)
{
    Dwarf_Die member;

    return !dwarf_child(type, &member) && is_named(&member, "_data") &&
           follow(&member, DW_AT_type, type);
}

static struct fortran_entity describe(Dwarf_Die *variable)
{
    struct fortran_entity entity = {0};
    Dwarf_Die *type = &entity.element;
    bool has_type = follow(variable, DW_AT_type, type);

    for (int steps = 0; has_type && steps < STEPS_MAX; steps++) {
        int tag = dwarf_tag(type);

        if (tag == DW_TAG_array_type) {
            entity.is_array = true;
            entity.is_allocatable = dwarf_hasattr(type, DW_AT_allocated);
            entity.may_alias = dwarf_hasattr(type, DW_AT_associated) ||
                               (dwarf_hasattr(type, DW_AT_data_location) &&
                                !entity.is_allocatable && dwarf_tag(variable) == DW_TAG_variable);
        }
        if (tag == DW_TAG_structure_type && unwrap_class(type)) {
            entity.is_polymorphic = true;
            continue;
        }
        if (tag == DW_TAG_structure_type || tag == DW_TAG_base_type || tag == DW_TAG_string_type) {
            entity.has_element = !dwarf_hasattr(type, DW_AT_declaration);
            entity.is_intrinsic = tag == DW_TAG_base_type;
            break;
        }
        has_type = follow(type, DW_AT_type, type);
    }
    return entity;
}

/* A submodule is called ancestor.name, and sees all that its ancestor has. */
static bool search_ancestor(struct search *search, Dwarf_Die *module)
{
    const char *name = dwarf_tag(module) == DW_TAG_module ? dwarf_diename(module) : NULL;
    size_t size = name ? strcspn(name, ".") : 0;
    char ancestor[FORTRAN_NAME_MAX + 1] = "";

    return name && name[size] && size < sizeof ancestor &&
           search_module(search, memcpy(ancestor, name, size), 0);
}

/* The debug data has no name for an array that a function returns. */
static bool is_result(const char *heading, const char *name)
{
    const char *clause = heading ? strstr(heading, ")result(") : NULL;

    clause = clause ? clause + strlen(")result(") : NULL;
    return clause && !strncmp(clause, name, strlen(name)) && clause[strlen(name)] == ')';
}

bool fortran_find_variable(const struct fortran_scope *scope, const char *name,
                           struct fortran_entity *entity)
{
    struct search search = {scope->object, .name = name};

    VEC_FOR_EACH (die, &scope->dies) {
        if (search_in(&search, &die, 0) || search_ancestor(&search, &die)) {
            *entity = describe(&search.found);
            return true;
        }
        /* A function's name is also that of its result. */
        if (dwarf_tag(&die) == DW_TAG_subprogram &&
            (is_named(&die, name) || is_result(scope->heading, name))) {
            *entity = describe(&die);
            return true;
        }
    }
    return false;
}

/* An extended type's first component is its parent, by the parent's name. */
bool fortran_find_component(struct fortran_entity *entity, const char *name)
{
    bool may_have_any = !entity->has_element || entity->is_polymorphic;
    Dwarf_Die member;

    for (int steps = 0; entity->has_element && steps < STEPS_MAX; steps++) {
        for (int end = dwarf_child(&entity->element, &member); !end;
             end = dwarf_siblingof(&member, &member))
            if (is_named(&member, name)) {
                *entity = describe(&member);
                return true;
            }
        const char *first = dwarf_child(&entity->element, &member) ? NULL : dwarf_diename(&member);
        if (!first)
            break;
        *entity = describe(&member);
        if (!entity->has_element || !is_named(&entity->element, first))
            break;
    }
    *entity = (struct fortran_entity){0};
    return may_have_any;
}
