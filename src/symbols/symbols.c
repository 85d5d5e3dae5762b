/* Names sites, opening each module's files once and keeping each answer. */
#include "config.h"

#include "symbols/symbols.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

static const struct place nowhere;

#ifdef HAVE_LIBDW

#include "symbols/object.h"

void object_free(void *pointer)
{
    struct object *object = pointer;

    dwarf_end(object->dwarf);
    dwarf_end(object->shared_dwarf);
    elf_end(object->shared);
    elf_end(object->main);
    elf_end(object->debug);
    free(object->functions.items);
    free(object->variables.items);
    table_free(&object->variable_names, NULL);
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

static struct object *object_of(struct symbols *symbols, const struct process *process,
                                const struct module *module)
{
    uint64_t key = object_key(module);

    symbols_catch_up(symbols);
    struct object *object = table_get(&symbols->objects, key);
    if (object || !(object = object_open(symbols, process, module)) ||
        table_put(&symbols->objects, key, object))
        return object;
    object_free(object);
    return NULL;
}

/* The C++ runtime has the demangler. It is loaded only when a trace has such names. */
static const char *copy_demangled(struct input *input, const char *name)
{
    static char *(*demangle)(const char *, char *, size_t *, int *);
    static bool has_looked;

    if (!has_looked && !strncmp(name, "_Z", 2)) {
        void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);

        has_looked = true;
        if (!runtime || !(*(void **)&demangle = dlsym(runtime, "__cxa_demangle")))
            report_note(&input->report, "C++ names stay mangled; install libstdc++6");
    }
    int status;
    char *plain = demangle && !strncmp(name, "_Z", 2) ? demangle(name, NULL, NULL, &status) : NULL;
    const char *copy = plain ? input_copy_text(input, plain, strlen(plain)) : name;
    free(plain);
    return copy ? copy : name;
}

/* A relative folder, as in Debian's packages, may be part of the file's name already. */
static const char *copy_whole_path(struct input *input, const char *folder, const char *file)
{
    if (!folder || *folder != '/' || !*file || *file == '/')
        return file;
    size_t size = strlen(folder) + strlen(file) + 2;
    char *path = input_alloc(input, size);

    if (path)
        snprintf(path, size, "%s/%s", folder, strncmp(file, "./", 2) ? file : file + 2);
    return path ? path : file;
}

static const struct place *look_up(struct symbols *symbols, const struct site *site)
{
    struct place_item items[PLACE_MAX_ITEMS];
    const char *folder;
    struct object *object = object_of(symbols, site->process, site->module);
    struct place *place = object ? table_get(&object->places, site->offset) : NULL;

    if (place || !object)
        return place ? place : &nowhere;
    /* The call is the instruction before the return address. */
    size_t count = object_look_up(object, site->offset - 1, items, &folder);
    if (!(place = input_alloc(symbols->input, sizeof *place + count * sizeof *items)))
        return &nowhere;
    for (place->count = 0; place->count < count; place->count++) {
        const struct place_item *item = &items[place->count];

        place->items[place->count] =
            (struct place_item){copy_demangled(symbols->input, item->function),
                                copy_whole_path(symbols->input, folder, item->file), item->line};
    }
    table_put(&object->places, site->offset, place);
    return place;
}

/* A copy relocation's symbol has its version after an @. */
static bool find_variable(void *context, const struct process *process, const struct module *module,
                          uint64_t offset, struct variable *variable)
{
    struct symbols *symbols = context;
    struct object *object = object_of(symbols, process, module);
    const struct symbol *symbol = object ? object_variable_at(object, offset) : NULL;

    if (!symbol)
        return false;
    const char *name = table_get(&object->variable_names, symbol->address);
    if (!name) {
        if (!(name = input_copy_text(symbols->input, symbol->name, strcspn(symbol->name, "@"))))
            return false;
        name = copy_demangled(symbols->input, name);
        table_put(&object->variable_names, symbol->address, (void *)name);
    }
    *variable = (struct variable){name, symbol->address, symbol->size};
    return true;
}

#else

#define find_variable NULL
#define object_free NULL
#define symbols_catch_up(symbols) (void)0

void symbols_open_ahead(struct symbols *symbols)
{
    (void)symbols;
}

static const struct place *look_up(struct symbols *symbols, const struct site *site)
{
    static bool has_told;

    (void)site;
    if (!has_told)
        report_note(&symbols->input->report,
                    "this build cannot name functions; install libdw-dev and build again");
    has_told = true;
    return &nowhere;
}

#endif

static const struct place *name_site(void *context, struct site *site)
{
    if (!site->place)
        site->place = site->module ? look_up(context, site) : &nowhere;
    return site->place;
}

void symbols_attach(struct symbols *symbols, struct input *input)
{
    symbols->input = input;
    input->name_site = name_site;
    input->name_variable = find_variable;
    input->namer = symbols;
}

void symbols_close(struct symbols *symbols)
{
    symbols_catch_up(symbols);
    table_free(&symbols->objects, object_free);
    free(symbols->host_mounts);
}

void symbols_free(struct symbols *symbols)
{
    symbols_close(symbols);
    free(symbols->debug_folders.items);
    free(symbols->path_maps.items);
}
