/* Opens and closes a module's files. */
#include "config.h"

#include "analysis/symbols/object.h"

#include <stdlib.h>

#include "base/bytes.h"

void object_free(void *pointer)
{
    struct object *object = pointer;

    dwarf_end(object->dwarf);
    dwarf_end(object->shared_dwarf);
    dwfl_end(object->hidden_symbols);
    elf_end(object->shared);
    elf_end(object->main);
    elf_end(object->debug);
    free(object->sections);
    free(object->functions.items);
    free(object->variables.items);
    table_free(&object->variable_names, NULL);
    table_free(&object->imports, NULL);
    object_free_fortran(object);
    free(object->path);
    free(object->units.items);
    table_free(&object->places, NULL);
    free(object);
}

uint64_t object_key(const struct module *module)
{
    return hash_bytes(hash_bytes(0, module->path, strlen(module->path) + 1), module->build_id,
                      strlen(module->build_id));
}

struct object *object_open(struct symbols *symbols, const struct process *process,
                           const struct module *module)
{
    struct object *object = calloc(1, sizeof *object);

    if (!object)
        return NULL;
    object_find_files(object, symbols, process, module);
    if (object_index(object))
        return object;
    object_free(object);
    return NULL;
}
