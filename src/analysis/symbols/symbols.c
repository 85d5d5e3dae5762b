/* Names sites, opening each module's files once and keeping each result. */
#include "config.h"

#include "analysis/symbols/symbols.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

static const struct place nowhere;

#ifdef HAVE_LIBDW

#include <unistd.h>

#include "analysis/symbols/demangle.h"
#include "analysis/symbols/object.h"

struct object *object_of(struct symbols *symbols, const struct process *process,
                         const struct module *module)
{
    uint64_t key = object_key(module);

    symbols_wait(symbols);
    struct object *object = table_get(&symbols->objects, key);
    if (object || ((object = object_open(symbols, process, module)) &&
                   table_put(&symbols->objects, key, object)))
        return object;
    if (object)
        object_free(object);
    report_damage(&symbols->input->report, "out of memory for the names in %s", module->path);
    return NULL;
}

/* Null if the symbol is not mangled. Its version, after an @, is left out. */
static const char *copy_demangled(struct trace_set *input, const char *symbol, bool is_ada)
{
    char *bare = strndup(symbol, strcspn(symbol, "@"));
    char *name = bare ? demangle(bare, is_ada) : NULL;
    const char *copy = name ? trace_set_intern(input, name, strlen(name)) : NULL;

    free(bare);
    free(name);
    return copy;
}

/* A symbol that only adds an ending to the name in the debug data, as step_ does, tells no more. */
static const char *choose_name(struct trace_set *input, const char *name, const char *symbol,
                               bool is_ada)
{
    if (!symbol || (*name && !strncmp(symbol, name, strlen(name))))
        symbol = name;
    const char *demangled = copy_demangled(input, symbol, is_ada);

    return demangled ? demangled : *name && strncmp(symbol, "_Z", 2) != 0 ? name : symbol;
}

static void add_linkage_name(struct trace_set *input, struct place *place, const char *symbol)
{
    const char *others = place->linkage_names ? place->linkage_names : "";
    char *names = trace_set_alloc(input, strlen(others) + strlen(symbol) + 2);

    if (!names)
        return;
    stpcpy(stpcpy(stpcpy(names, others), *others ? "\n" : ""), symbol);
    place->linkage_names = names;
}

static void note_split_unit(struct report *report, struct object *object,
                            const struct module *module, const char *unit)
{
    char package[PATH_MAX];

    if (object->has_noted_split_unit)
        return;
    object->has_noted_split_unit = true;
    snprintf(package, sizeof package, "%s.dwp", object->path ? object->path : module->path);
    if (access(package, F_OK))
        report_note(report, "cannot find %s or %s, so inlined calls are not shown", unit, package);
    else
        report_note(report,
                    "libdw %s cannot read %s, so inlined calls are not shown; that needs release "
                    "0.191 or later, and a file of the same build",
                    dwfl_version(NULL), package);
}

/* A relative folder, as in Debian's packages, may be part of the file's name already. */
static const char *copy_whole_path(struct trace_set *input, const char *folder, const char *file)
{
    if (!folder || *folder != '/' || !*file || *file == '/')
        return file;
    size_t size = strlen(folder) + strlen(file) + 2;
    char *path = trace_set_alloc(input, size);

    if (path)
        snprintf(path, size, "%s/%s", folder, strncmp(file, "./", 2) ? file : file + 2);
    return path ? path : file;
}

static const struct place *look_up(struct symbols *symbols, const struct site *site)
{
    struct trace_set *input = symbols->input;
    struct lookup found;
    struct object *object = object_of(symbols, site->process, site->module);
    struct place *place = object ? table_get(&object->places, site->offset) : NULL;

    if (place || !object)
        return place ? place : &nowhere;
    /* The call is the instruction before the return address. */
    object_look_up(object, site->offset - 1, &found);
    if (found.missing_unit)
        note_split_unit(&input->report, object, site->module, found.missing_unit);
    if (!(place = trace_set_alloc(input, sizeof *place + found.count * sizeof *found.items)))
        return &nowhere;
    for (place->count = 0; place->count < found.count; place->count++) {
        const struct place_item *item = &found.items[place->count];
        const char *symbol = found.symbols[place->count],
                   *name = choose_name(input, item->function, symbol, found.is_ada);

        place->items[place->count] =
            (struct place_item){name, copy_whole_path(input, found.folder, item->file), item->line};
        if (symbol && strncmp(symbol, "_Z", 2) != 0 && strcmp(symbol, name) != 0)
            add_linkage_name(input, place, symbol);
        /* GCC's LeakSanitizer knows a C++ function of internal linkage by its bare name. */
        else if (!found.has_linkage_name[place->count] && *item->function &&
                 strcmp(item->function, name) != 0)
            add_linkage_name(input, place, item->function);
    }
    const char *callee = object_callee(object, site->offset);
    place->callee = callee ? choose_name(input, "", callee, false) : NULL;
    place->variable = object_name_allocation(object, symbols, site, &found, place);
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
        if (!(name = trace_set_copy_text(symbols->input, symbol->name, strcspn(symbol->name, "@"))))
            return false;
        name = choose_name(symbols->input, "", name, false);
        table_put(&object->variable_names, symbol->address, (void *)name);
    }
    *variable = (struct variable){name, symbol->address, symbol->size};
    return true;
}

/* Debug data is slow to search, and adds only to symbols such as step_, inner.0 and MAIN__. */
const char *symbols_function_at(void *context, const struct process *process,
                                const struct module *module, uint64_t offset)
{
    struct symbols *symbols = context;
    struct object *object = object_of(symbols, process, module);
    const char *symbol = object ? object_function_at(object, offset) : NULL, *name = symbol;

    if (!symbol || (strncmp(symbol, "_Z", 2) != 0 &&
                    (symbol[strlen(symbol) - 1] == '_' || strchr(symbol, '.')))) {
        const struct site site = {process, module, .offset = offset + 1};
        const struct place *place = look_up(symbols, &site);

        if (place->count && *place->items[place->count - 1].function)
            name = place->items[place->count - 1].function;
    }
    const char *demangled =
        name && name == symbol ? copy_demangled(symbols->input, name, false) : NULL;
    if (demangled || !name)
        return demangled;
    return trace_set_intern(symbols->input, name,
                            name == symbol ? strcspn(name, "@") : strlen(name));
}

#else

#define find_variable NULL
#define object_free NULL
#define symbols_wait(symbols) (void)0

void symbols_open_ahead(struct symbols *symbols)
{
    (void)symbols;
}

unsigned symbols_return_thread(void *context)
{
    (void)context;
    return 0;
}

static const struct place *look_up(struct symbols *symbols, const struct site *site)
{
    (void)site;
    if (!symbols->has_noted_no_libdw)
        report_note(&symbols->input->report,
                    "this build cannot name functions; install libdw-dev and build again");
    symbols->has_noted_no_libdw = true;
    return &nowhere;
}

const char *symbols_function_at(void *context, const struct process *process,
                                const struct module *module, uint64_t offset)
{
    (void)process, (void)module, (void)offset;
    look_up(context, NULL);
    return NULL;
}

#endif

static const struct place *name_site(void *context, struct site *site)
{
    if (!site->place)
        site->place = site->module ? look_up(context, site) : &nowhere;
    return site->place;
}

void symbols_attach(struct symbols *symbols, struct trace_set *input)
{
    symbols->input = input;
    input->name_site = name_site;
    input->name_variable = find_variable;
    input->namer = symbols;
}

int symbols_name_functions(struct symbols *symbols, struct trace_set *input, bool stores)
{
    symbols->input = input;
    return functions_name(input, 0, stores, symbols_function_at, symbols);
}

void symbols_close(struct symbols *symbols)
{
    symbols_wait(symbols);
    if (!symbols->lasts_until_exit)
        table_free(&symbols->objects, object_free);
    free(symbols->host_mounts);
}

void symbols_free(struct symbols *symbols)
{
    symbols_close(symbols);
    free(symbols->debug_folders.items);
    free(symbols->path_maps.items);
}
