/* Names frames, and tells allocator wrappers from the code that wanted the memory. */
#include "config.h"

#include "analysis/sites/calls.h"

#include <fnmatch.h>

#include "base/path.h"
#include "read/python_sites.h"

#define BARE_SIZE 1024

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* A demangled template has its return type in front. */
static const char *skip_return_type(const char *function)
{
    const char *name = function;
    int depth = 0;

    for (const char *at = function; *at && (depth || *at != '(') && !starts_with(at, "operator");
         at++) {
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && !depth)
            name = at + 1;
    }
    return name;
}

static bool is_usual_wrapper(const struct location *location, const char *name)
{
    static const char *const starts[] = {"operator new", "std::", "__gnu_cxx::"};
    static const char *const copiers[] = {"strdup", "strndup", "wcsdup", "reallocarray"};
    const char *plain = name + (starts_with(name, "__GI_") ? strlen("__GI_") : 0);

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(copiers); i++)
        if (!strcmp(plain + strspn(plain, "_"), copiers[i]))
            return true;
    return strstr(location->file, "/include/c++/") || strstr(location->file, "/bits/stdio");
}

/* Without its return type and parameters. */
static void write_bare_name(char bare[BARE_SIZE], const struct location *location)
{
    const char *name = skip_return_type(location->function);
    size_t size = MIN(strcspn(name, "("), BARE_SIZE - 1);

    memcpy(bare, name, size);
    bare[size] = '\0';
}

bool location_matches(const struct location *location, const char *pattern)
{
    char bare[BARE_SIZE];

    write_bare_name(bare, location);
    return !strcmp(pattern, location->function) || !fnmatch(pattern, location->function, 0) ||
           !fnmatch(pattern, bare, 0) || !fnmatch(pattern, path_base(location->module), 0);
}

char *location_pattern(const struct location *location)
{
    char bare[BARE_SIZE];

    write_bare_name(bare, location);
    /* A parenthesis also starts "(anonymous namespace)", and brackets mean more in a pattern. */
    bool is_apt = *bare && bare[strlen(bare) - 1] != ':' && !fnmatch(bare, bare, 0);
    return strdup(is_apt ? bare : location->function);
}

static bool is_wrapper(const struct calls *calls, const struct location *location)
{
    for (size_t i = 0; i < calls->skips.count; i++)
        if (location_matches(location, calls->skips.items[i]))
            return true;
    return !calls->keeps_usual_wrappers && !location->is_python &&
           is_usual_wrapper(location, skip_return_type(location->function));
}

static struct location *unknown(struct calls *calls)
{
    calls->unknown = (struct location){.function = "",
                                       .file = "",
                                       .module = "",
                                       .title = "",
                                       .whole_line = &calls->unknown,
                                       .whole_function = &calls->unknown};
    return &calls->unknown;
}

/* Folders and offsets are left out where they can be, so that two builds compare. Python's packages
 * use the same few names for their files. */
struct location *calls_intern(struct calls *calls, struct location wanted)
{
    uint64_t number = *wanted.function ? wanted.line : wanted.offset;
    const char *home =
        wanted.is_python ? wanted.file : path_base(*wanted.file ? wanted.file : wanted.module);
    uint64_t key =
        hash_string(hash_string(hash_bytes(1, &number, sizeof number), wanted.function), home);
    size_t variable_size = wanted.variable ? strlen(wanted.variable) + 1 : 0;

    if (variable_size)
        key = hash_string(key, wanted.variable);
    struct location *location = table_get(&calls->by_text, key);
    if (location)
        return location;
    size_t title_size = wanted.is_python && !wanted.line
                            ? python_write_title(NULL, 0, wanted.function, wanted.file) + 1
                            : 0;
    if (vec_reserve(&calls->locations, calls->locations.count + 1))
        location = table_add(&calls->by_text, key, sizeof *location + title_size + variable_size);
    if (!calls_check(calls, location))
        return unknown(calls);
    *location = wanted;
    location->title = wanted.function;
    location->id = (uint32_t)calls->locations.count;
    location->is_wrapper = is_wrapper(calls, location);
    calls->locations.items[calls->locations.count++] = location;
    location->whole_line = location->whole_function = location;
    if (variable_size) {
        location->variable =
            memcpy((char *)(location + 1) + title_size, wanted.variable, variable_size);
        wanted.variable = NULL;
        location->whole_line = calls_intern(calls, wanted);
        location->whole_function = location->whole_line->whole_function;
    } else if (*wanted.function && (wanted.line || (*wanted.file && !wanted.is_python))) {
        wanted.line = 0;
        wanted.file = wanted.is_python ? wanted.file : "";
        location->whole_function = calls_intern(calls, wanted);
    }
    if (title_size) {
        python_write_title((char *)(location + 1), title_size, wanted.function, wanted.file);
        location->title = (char *)(location + 1);
    } else if (wanted.is_python) {
        location->title = location->whole_function->title;
    }
    return location;
}

struct location *calls_label(struct calls *calls, const char *text)
{
    return calls_intern(calls, (struct location){.function = text, .file = "", .module = ""});
}

const struct unfolded *calls_unfold_site(struct calls *calls, const struct process *process,
                                         struct site *site)
{
    struct unfolded *unfolded = table_get(&calls->by_site, (uintptr_t)site);
    const struct trace_set *input = process->input;

    if (unfolded)
        return unfolded;
    const struct place *place =
        site && input->name_site ? input->name_site(input->namer, site) : NULL;
    size_t count = place ? place->count : 0;
    unfolded = table_add(&calls->by_site, (uintptr_t)site,
                         sizeof *unfolded + (count + 1) * sizeof(struct location *));
    if (!calls_check(calls, unfolded))
        return NULL;
    unfolded->count = MAX(count, 1);
    for (size_t i = 0; i < unfolded->count; i++) {
        struct place_item item = count ? place->items[i] : (struct place_item){"", "", 0};

        unfolded->items[i] = calls_intern(
            calls, (struct location){.line = item.line,
                                     .function = item.function,
                                     .file = item.file,
                                     .module = site && site->module ? site->module->path : "",
                                     .variable = count && !i ? place->variable : NULL,
                                     .offset = site ? site->offset : 0,
                                     .is_python = site_is_python(site)});
    }
    const struct location *outermost = unfolded->items[unfolded->count - 1];
    unfolded->is_in_litl_mpi = starts_with(path_base(outermost->module), "liblitl-mpi.so");
    unfolded->starts_mpi = strcasestr(outermost->function, "mpi_init");
    return unfolded;
}

static void push(struct calls *calls, struct location *location)
{
    calls_check(calls,
                vec_push(&calls->stack, calls->by_function ? location->whole_function : location));
}

struct stack_walk calls_start_walk(const struct calls *calls, const struct origin *origin)
{
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);

    if (origin->stack && origin->process->input->has_python && !calls->keeps_usual_wrappers)
        python_skip_to_source(&walk);
    return walk;
}

static void unfold(struct calls *calls, const struct origin *origin, bool skips, size_t wanted)
{
    struct stack_walk walk =
        skips ? calls_start_walk(calls, origin) : stack_walk_start(origin->process, origin->stack);
    bool is_starting_mpi = false;

    calls->stack.count = 0;
    for (size_t depth = 0;
         depth < MAX_FRAMES && calls->stack.count < wanted && stack_walk_step(&walk); depth++) {
        const struct unfolded *unfolded = calls_unfold_site(calls, origin->process, walk.site);

        if (!unfolded)
            return;
        /* Where liblitl-mpi only passes on the program's call, the stack is as without it. What it
         * allocates for its own work stays its own. */
        if (!unfolded->is_in_litl_mpi)
            is_starting_mpi = unfolded->starts_mpi;
        bool is_hidden = skips && unfolded->is_in_litl_mpi && is_starting_mpi;
        /* Further out, a variable would only split a line's samples of time. */
        for (size_t i = 0; !is_hidden && i < unfolded->count; i++)
            if (calls->stack.count || !skips || !unfolded->items[i]->is_wrapper)
                push(calls, depth ? unfolded->items[i]->whole_line : unfolded->items[i]);
    }
    if (!calls->stack.count && skips)
        unfold(calls, origin, false, wanted);
    else if (!calls->stack.count)
        push(calls,
             calls_label(calls, origin->type && *origin->type ? origin->type : "(no stack)"));
    else if (walk.has_more && wanted > 1)
        push(calls, calls_label(calls, CUT_STACK_LABEL));
}

void calls_unfold(struct calls *calls, const struct origin *origin)
{
    unfold(calls, origin, true, SIZE_MAX);
}

void calls_unfold_whole(struct calls *calls, const struct origin *origin)
{
    unfold(calls, origin, false, SIZE_MAX);
}

struct location *calls_site(struct calls *calls, const struct origin *origin)
{
    unfold(calls, origin, true, 1);
    return calls->stack.count ? calls->stack.items[0] : unknown(calls);
}

void calls_prefetch(const struct origin *origin)
{
    const struct process *process = origin->process;

    if (stacks_have_links(process) && origin->stack < process->links.count)
        __builtin_prefetch(&process->links.items[origin->stack]);
}

struct location *calls_caller(struct calls *calls, const struct origin *origin)
{
    unfold(calls, origin, true, 2);
    return calls->stack.count > 1 ? calls->stack.items[1] : NULL;
}

bool location_is_main(const struct location *location)
{
    return !location->is_python && !strcmp(location->function, "main");
}

const char *location_brief_file(const struct location *location)
{
    const char *name = path_base(location->file);

    if (location->is_python && name > location->file && starts_with(name, "__"))
        for (name--; name > location->file && name[-1] != '/';)
            name--;
    return name;
}

void location_write(struct out *out, const struct location *location, bool is_brief)
{
    if (!*location->function) {
        out_text(out, path_base(location->module));
        out_text(out, *location->module ? "+" : "");
        out_hex(out, location->offset);
        return;
    }
    out_text(out, location->function);
    if (*location->file) {
        out_text(out, " at ");
        out_text(out, is_brief ? location_brief_file(location) : location->file);
        if (location->line || !location->is_python) {
            out_char(out, ':');
            out_uint(out, location->line);
        }
    } else if (*location->module) {
        out_text(out, " (");
        out_text(out, path_base(location->module));
        out_char(out, ')');
    }
}

void calls_forget(struct calls *calls)
{
    table_free(&calls->by_text, free);
    table_free(&calls->by_site, free);
    table_free(&calls->stack_keys, free);
    calls->locations.count = 0;
}

void calls_free(struct calls *calls)
{
    calls_forget(calls);
    free(calls->skips.items);
    free(calls->locations.items);
    free(calls->stack.items);
    free(calls->pending.items);
}
