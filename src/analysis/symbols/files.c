/* Opens the files that belong to a module, and no others. It never goes to the network. */
#include "config.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/symbols/elf_file.h"
#include "analysis/symbols/object.h"
#include "base/bytes.h"
#include "base/debug_paths.h"
#include "base/mount.h"
#include "base/path.h"

struct finder {
    const char *build_id;
    bool checks_link; /* with no build id, a debug file must have this checksum */
    GElf_Word link_checksum;
    Elf *found;
    char path[PATH_MAX];    /* of the file found last */
    char refused[PATH_MAX]; /* the first file of another build */
};

static bool attempt(void *context, const char *path)
{
    struct finder *finder = context;
    Elf *elf = elf_open(path);
    char id[ELF_ID_TEXT_SIZE];

    if (!elf)
        return false;
    if (!strcmp(elf_id(elf, id), finder->build_id) &&
        (!finder->checks_link || elf_link_checksum(elf) == finder->link_checksum)) {
        finder->found = elf;
        snprintf(finder->path, PATH_MAX, "%s", path);
        return true;
    }
    if (!finder->refused[0])
        snprintf(finder->refused, PATH_MAX, "%s", path);
    elf_end(elf);
    return false;
}

static PRINTF_LIKE(2) bool attempt_format(struct finder *finder, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    int size = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return size < PATH_MAX && attempt(finder, path);
}

/* Nix names the folders of its packages' debug files in a variable. */
static bool search_nix(const struct debug_paths *paths)
{
    const char *list = getenv("NIX_DEBUG_INFO_DIRS");
    char *copy = list ? strdup(list) : NULL, *rest = copy;
    bool is_found = false;

    for (const char *folder; !is_found && (folder = strsep(&rest, ":"));)
        is_found = *folder && debug_paths_try_folder(paths, folder);
    free(copy);
    return is_found;
}

/* What gdb and others have fetched through debuginfod, and what perf has kept. Each has its own
 * name for a kind of file. */
static bool search_caches(struct finder *finder, const char *for_debuginfod, const char *for_perf)
{
    static const struct {
        const char *variable, *inner;
    } caches[] = {{"DEBUGINFOD_CACHE_PATH", ""},
                  {"HOME", "/.debuginfod_client_cache"},
                  {"XDG_CACHE_HOME", "/debuginfod_client"},
                  {"HOME", "/.cache/debuginfod_client"}};
    const char *id = finder->build_id, *home = getenv("HOME");

    if (strlen(id) <= 2)
        return false;
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *top = getenv(caches[i].variable);

        if (top && *top &&
            attempt_format(finder, "%s%s/%s/%s", top, caches[i].inner, id, for_debuginfod))
            return true;
    }
    return home &&
           attempt_format(finder, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2, for_perf);
}

static bool search_debug_file(struct finder *finder, const struct symbols *symbols,
                              const char *recorded, const char *link)
{
    char buffer[PATH_MAX];
    const struct debug_paths paths = {recorded, finder->path, finder->build_id, link, attempt,
                                      finder,   buffer};

    for (size_t i = 0; i < symbols->debug_folders.count; i++)
        if (debug_paths_try_folder(&paths, symbols->debug_folders.items[i]))
            return true;
    return debug_paths_try_usual(&paths, symbols->sysroot) || search_nix(&paths) ||
           search_caches(finder, "debuginfo", "debug");
}

/* Debian's and Fedora's debug files keep many of their names in a file that several share. libdw
 * would look for it only on this system, and take any build. `owner` is the file that names it. */
static void find_shared_file(struct object *object, struct symbols *symbols,
                             const struct process *process, const char *owner)
{
    char id[ELF_ID_TEXT_SIZE], resolved[PATH_MAX];
    const char *name = object->dwarf ? elf_shared_file(object->dwarf, id) : NULL;
    struct finder finder = {.build_id = id};

    if (!name)
        return;
    const char *inner = mount_strip(SYSTEM_DEBUG_FOLDER, name);
    /* Fedora's .build-id folders hold links, and the name is relative to where they lead. */
    if (realpath(owner, resolved))
        owner = resolved;
    if (*name == '/')
        locate_module(symbols, process, name, attempt, &finder);
    else
        attempt_format(&finder, "%.*s%s", (int)(path_base(owner) - owner), owner, name);
    if (finder.found ||
        search_debug_file(&finder, symbols, inner ? inner : name, path_base(name))) {
        object->shared = finder.found;
        if ((object->shared_dwarf = dwarf_begin_elf(object->shared, DWARF_C_READ, NULL)))
            dwarf_setalt(object->dwarf, object->shared_dwarf);
    } else {
        report_note(&symbols->input->report, "cannot find the %s that belongs to %s%s", name, owner,
                    report_hint(&symbols->input->report, HINT_NO_DEBUG_FILE));
        dwarf_end(object->dwarf);
        object->dwarf = NULL;
    }
}

void object_find_files(struct object *object, struct symbols *symbols,
                       const struct process *process, const struct module *module)
{
    struct report *report = &symbols->input->report;
    struct finder finder = {.build_id = module->build_id};

    if (module->path[0] == '[' || !module->path[0])
        return;
    if (locate_module(symbols, process, module->path, attempt, &finder) ||
        search_caches(&finder, "executable", "elf"))
        finder.refused[0] = '\0';
    object->main = finder.found;
    if (object->main && !(object->path = strdup(finder.path)))
        return;
    if ((object->dwarf =
             elf_open_dwarf(&object->main, &object->sections, finder.path, NULL, report))) {
        find_shared_file(object, symbols, process, finder.path);
        return;
    }

    const char *link =
        object->main ? dwelf_elf_gnu_debuglink(object->main, &finder.link_checksum) : NULL;
    finder.checks_link = !*module->build_id;
    if (search_debug_file(&finder, symbols, module->path, link)) {
        object->debug = finder.found;
        object->dwarf =
            elf_open_dwarf(&object->debug, &object->sections, finder.path, object->path, report);
        find_shared_file(object, symbols, process, finder.path);
    } else if (finder.refused[0]) {
        report_note(report, "refused %s: it is not the build that ran, which has %s%s",
                    finder.refused, *module->build_id ? "build id " : "no build id",
                    module->build_id);
    } else if (!object->main) {
        report_note(report, "cannot find %s, so its frames have no names%s", module->path,
                    report_hint(report, HINT_NO_MODULE));
    }
}
