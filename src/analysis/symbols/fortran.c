/* Names the variables that a call in gfortran's code allocates. The debug data gives the
 * statement's place but not its variables, so they come from the source, if that is still the one
 * compiled. */
#include "config.h"

#include <dwarf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/symbols/fortran_calls.h"
#include "analysis/symbols/fortran_statement.h"
#include "base/bytes.h"
#include "base/path.h"

#define SOURCE_BYTES_MAX (16 << 20)
#define PRODUCER "GNU Fortran"
#define FIRST_WITH_STABLE_DISCRIMINATORS 13 /* before, they were those of the final blocks */
#define FIRST_TO_DROP_CHECKED_CALLS 15      /* before, the test for a failure kept the call */

struct compiler {
    const char *source; /* as it was given; the rest is of that file */
    struct fortran_form form;
    bool is_unoptimized, preprocesses;
    unsigned long release;
};

static const char *producer_of(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));

    return producer ? producer : "";
}

bool unit_is_fortran(Dwarf_Die *unit)
{
    return !strncmp(producer_of(unit), PRODUCER, strlen(PRODUCER));
}

/* What follows the last option that starts so; null if there is none. */
static const char *last_option(const char *producer, const char *start)
{
    const char *found = NULL;

    for (const char *at = producer; (at = strstr(at, start));)
        found = at += strlen(start);
    return found;
}

static bool has_fixed_ending(const char *path)
{
    static const char *const endings[] = {".f", ".for", ".ftn", ".fpp"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (!strcasecmp(path_ending(path), endings[i]))
            return true;
    return false;
}

/* With link-time optimization, the function comes from another unit than its code. */
static bool find_compiler(struct lookup *found, struct compiler *compiler)
{
    Dwarf_Die die = found->function, unit;
    Dwarf_Attribute attribute;

    for (int steps = 0; steps < 16 && dwarf_attr(&die, DW_AT_abstract_origin, &attribute); steps++)
        dwarf_formref_die(&attribute, &die);
    if (!dwarf_diecu(&die, &unit, NULL, NULL) || !unit_is_fortran(&unit))
        return false;
    const char *producer = producer_of(&unit), *name = dwarf_diename(&unit);
    const char *length = last_option(producer, " -ffixed-line-length-");
    const char *level = last_option(producer, " -O");
    const char *release = strchr(producer + strlen(PRODUCER), ' ');
    const char *fixed = last_option(producer, " -ffixed-form");
    const char *free_form = last_option(producer, " -ffree-form");

    name = name ? name : "";
    *compiler = (struct compiler){
        .source = name,
        .form = {free_form ? fixed && fixed > free_form : fixed || has_fixed_ending(name),
                 strstr(producer, " -fopenmp"), length ? strtoul(length, NULL, 10) : 72},
        .is_unoptimized =
            unit.addr == found->unit.addr && strstr(producer, " -g") && (!level || *level == '0'),
        .preprocesses = strchr(path_ending(name), 'F') || strstr(producer, " -cpp"),
        .release = release ? strtoul(release, NULL, 10) : 0};
    return true;
}

struct reading {
    struct object *object;
    struct report *report;
    struct fortran_source *source;
    struct fortran_form form;
};

static bool is_later(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec > other.tv_sec : one.tv_nsec > other.tv_nsec;
}

static void split_file(struct reading *reading, const char *path, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char *text = fd < 0 ? NULL : malloc(size + 1);

    if (!text || read(fd, text, size + 1) != (ssize_t)size ||
        !fortran_source_split(reading->source, text, size, reading->form))
        reading->source->statements.count = 0;
    free(text);
    if (fd >= 0)
        close(fd);
}

/* The first file that is there decides. One that is of no use leaves the source empty. */
static bool read_source(void *context, const char *path)
{
    struct reading *reading = context;
    struct object *object = reading->object;
    struct stat source, program;

    if (stat(path, &source))
        return false;
    if (!S_ISREG(source.st_mode) || source.st_size > SOURCE_BYTES_MAX ||
        stat(object->path, &program))
        return true;
    if (!is_later(source.st_mtim, program.st_mtim)) {
        split_file(reading, path, (size_t)source.st_size);
    } else if (!object->has_noted_newer_source) {
        object->has_noted_newer_source = true;
        report_note(reading->report, "%s is newer than %s, so its arrays are not named", path,
                    object->path);
    }
    return true;
}

/* The debug data puts an INCLUDE's file in the compiler's working folder, wherever it was. The
 * compiler has looked beside the source first. */
static bool guess_included(char guess[PATH_MAX], const char *path, const char *folder,
                           const char *source)
{
    size_t size = folder ? strlen(folder) : 0;

    return size && !strncmp(path, folder, size) && path[size] == '/' &&
           strcmp(path_base(path), path_base(source)) != 0 &&
           snprintf(guess, PATH_MAX, "%s%s%.*s%s", *source == '/' ? "" : folder,
                    *source == '/' ? "" : "/", (int)(path_base(source) - source), source,
                    path + size + 1) < PATH_MAX;
}

static const struct fortran_source *source_of(struct object *object, struct symbols *symbols,
                                              const struct process *process, const char *path,
                                              const char *folder, const struct compiler *compiler)
{
    uint64_t key = hash_string(hash_string(0, compiler->source), path);
    struct reading reading = {object, &symbols->input->report,
                              table_get(&object->fortran_sources, key), compiler->form};
    char guess[PATH_MAX];

    if (!reading.source &&
        (reading.source = table_add(&object->fortran_sources, key, sizeof *reading.source)) &&
        !(guess_included(guess, path, folder, compiler->source) &&
          locate_module(symbols, process, guess, read_source, &reading)))
        locate_module(symbols, process, path, read_source, &reading);
    return reading.source;
}

static void free_source(void *source)
{
    fortran_source_free(source);
    free(source);
}

void object_free_fortran(struct object *object)
{
    table_free(&object->fortran_sources, free_source);
    table_free(&object->fortran_modules, free);
}

/* The calls that the source has asked for, where the optimizer may have copied some. */
struct originals {
    size_t count, own; /* the second is the place of one call among them */
    bool are_in_order; /* that of the source */
};

/* Without optimization, addresses follow the source. With it, the discriminators must say the same.
 */
static struct originals find_originals(const fortran_calls_t *calls, uint64_t return_address,
                                       const struct compiler *compiler)
{
    struct originals originals = {.own = SIZE_MAX, .are_in_order = true};
    bool knows_copies =
        !compiler->is_unoptimized && compiler->release >= FIRST_WITH_STABLE_DISCRIMINATORS;
    unsigned highest = 0, own = 0;

    VEC_FOR_EACH (call, calls)
        own = call.return_address == return_address ? call.discriminator : own;
    for (size_t i = 0; i < calls->count; i++) {
        const struct fortran_call *call = &calls->items[i];
        bool is_copy = false;

        for (size_t n = 0; knows_copies && call->discriminator && n < i; n++)
            is_copy |= calls->items[n].discriminator == call->discriminator;
        if (is_copy)
            continue;
        if (knows_copies ? call->discriminator == own : call->return_address == return_address)
            originals.own = originals.count;
        originals.count++;
        originals.are_in_order &= compiler->is_unoptimized || call->discriminator > highest;
        highest = call->discriminator;
    }
    return originals;
}

/* Each variable takes at least one call. So if there are no more, none is for a temporary, unless
 * the optimizer has dropped an array that is never used. */
static const char *choose_names(struct trace_set *input,
                                const struct fortran_allocation *allocation,
                                struct originals originals, const struct compiler *compiler)
{
    const char *names = allocation->names.items;
    bool is_one_each = originals.count == allocation->count;
    bool may_be_dropped =
        !compiler->is_unoptimized &&
        (allocation->has_status || compiler->release >= FIRST_TO_DROP_CHECKED_CALLS);

    if (allocation->is_assignment
            ? originals.count > 1
            : originals.own == SIZE_MAX ||
                  (allocation->may_need_temporaries && (!is_one_each || may_be_dropped)))
        return NULL;
    if (allocation->count == 1 || !is_one_each || !originals.are_in_order ||
        (!compiler->is_unoptimized &&
         (allocation->may_need_temporaries || allocation->copies_components)))
        return trace_set_intern(input, names, strlen(names));
    for (size_t i = 0; i < originals.own; i++)
        names += strcspn(names, FORTRAN_SEPARATOR) + strlen(FORTRAN_SEPARATOR);
    return trace_set_intern(input, names, strcspn(names, FORTRAN_SEPARATOR));
}

const char *object_name_allocation(struct object *object, struct symbols *symbols,
                                   const struct site *site, struct lookup *found,
                                   const struct place *place)
{
    struct compiler compiler;
    int column = 0, first_line = 0;

    if (!place->callee || !found->row || !found->function.addr || !object->path ||
        !(fortran_is_allocator(place->callee) || !strcmp(place->callee, "realloc")) ||
        !find_compiler(found, &compiler) || dwarf_linecol(found->row, &column))
        return NULL;
    const char *path = place->items->file;
    const struct fortran_source *source =
        source_of(object, symbols, site->process, path, found->folder, &compiler);
    if (!source)
        return NULL;
    bool is_exact =
        !compiler.preprocesses && !source->has_directives && !strchr(path_ending(path), 'F');
    const char *text = fortran_source_find(source, place->items->line, (uint32_t)column, is_exact);
    struct fortran_scope scope = {.heading =
                                      dwarf_decl_line(&found->function, &first_line)
                                          ? NULL
                                          : fortran_source_from(source, (uint32_t)first_line)};
    struct fortran_allocation allocation = {0};
    fortran_calls_t calls = {0};
    const char *names = NULL;

    if (text && fortran_scope_open(&scope, object, &found->block) &&
        fortran_parse_allocation(text, &scope, &allocation) &&
        fortran_calls_find(object, found, source, is_exact, &calls))
        names = choose_names(symbols->input, &allocation,
                             find_originals(&calls, site->offset, &compiler), &compiler);
    free(scope.dies.items);
    free(allocation.names.items);
    free(calls.items);
    return names;
}
