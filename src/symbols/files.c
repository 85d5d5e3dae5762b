/* Opens the files that belong to a module, and no others. It never goes to the network. */
#include "config.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/path.h"
#include "format/mount.h"
#include "symbols/object.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct finder {
    const char *build_id;
    bool checks_link; /* with no build id, a debug file must have this checksum */
    GElf_Word link_checksum;
    Elf *found;
    char path[PATH_MAX];    /* of the file found last */
    char refused[PATH_MAX]; /* the first file of another build */
};

static Elf *open_elf(const char *path)
{
    struct stat status;
    int fd =
        stat(path, &status) || !S_ISREG(status.st_mode) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

    /* Letting go of the descriptor allows any number of modules. */
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD))) {
        elf_end(elf);
        elf = NULL;
    }
    if (fd >= 0)
        close(fd);
    return elf;
}

#define ID_TEXT_SIZE 129

static const char *id_text(char text[ID_TEXT_SIZE], const uint8_t *bytes, ssize_t size)
{
    text[0] = '\0';
    for (ssize_t i = 0; i < MIN(size, ID_TEXT_SIZE / 2); i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

static bool has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    char text[ID_TEXT_SIZE];

    return !strcmp(id_text(text, bytes, size), wanted);
}

/* The CRC-32 of zlib, which debug links use. */
static uint32_t link_checksum(Elf *elf)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
    uint32_t table[256], crc = UINT32_MAX;

    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; bytes && i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}

static bool attempt(void *context, const char *path)
{
    struct finder *finder = context;
    Elf *elf = open_elf(path);

    if (!elf)
        return false;
    if (has_build_id(elf, finder->build_id) &&
        (!finder->checks_link || link_checksum(elf) == finder->link_checksum)) {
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

static bool search_folder(struct finder *finder, const char *root, const char *folder,
                          const char *path, const char *link)
{
    const char *id = finder->build_id, *base = path_base(path);

    return (strlen(id) > 2 &&
            attempt_format(finder, "%s%s/.build-id/%.2s/%s.debug", root, folder, id, id + 2)) ||
           (link &&
            (attempt_format(finder, "%s%s%.*s%s", root, folder, (int)(base - path), path, link) ||
             attempt_format(finder, "%s%s/%s", root, folder, link))) ||
           (*id && (attempt_format(finder, "%s%s/%s.debug", root, folder, base) ||
                    attempt_format(finder, "%s%s/%s", root, folder, base)));
}

/* The places are those where gdb looks. */
static bool search_debug_file(struct finder *finder, const struct symbols *symbols,
                              const char *recorded, const char *link)
{
    char beside[PATH_MAX];

    snprintf(beside, sizeof beside, "%.*s", (int)(path_base(finder->path) - finder->path),
             finder->path);
    for (size_t i = 0; i < symbols->debug_folders.count; i++)
        if (search_folder(finder, "", symbols->debug_folders.items[i], recorded, link))
            return true;
    return (link && (attempt_format(finder, "%s.debug/%s", beside, link) ||
                     (strcmp(link, path_base(finder->path)) != 0 &&
                      attempt_format(finder, "%s%s", beside, link)))) ||
           (symbols->sysroot &&
            search_folder(finder, symbols->sysroot, SYSTEM_FOLDER, recorded, link)) ||
           search_folder(finder, "", SYSTEM_FOLDER, recorded, link);
}

static Dwarf *open_dwarf(Elf *elf)
{
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit;

    if (!dwarf || !dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL))
        return dwarf;
    dwarf_end(dwarf);
    return NULL;
}

/* Debian's and Fedora's debug files keep many of their names in a file that several share. libdw
 * would look for it only on this system, and take any build. `owner` is the file that names it. */
static void find_shared_file(struct object *object, struct symbols *symbols,
                             const struct process *process, const char *owner)
{
    const char *name = NULL;
    const void *bytes = NULL;
    ssize_t size = object->dwarf ? dwelf_dwarf_gnu_debugaltlink(object->dwarf, &name, &bytes) : 0;
    char id[ID_TEXT_SIZE];
    struct finder finder = {.build_id = id_text(id, bytes, size)};

    if (size <= 0)
        return;
    const char *inner = mount_strip(SYSTEM_FOLDER, name);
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
        report_note(&symbols->input->report,
                    "cannot find the %s that belongs to %s; try --debug-dir", name, owner);
        dwarf_end(object->dwarf);
        object->dwarf = NULL;
    }
}

static void tell_of_refusal(struct report *report, const struct finder *finder,
                            const struct module *module)
{
    if (*module->build_id)
        report_note(report, "refused %s: it is not the build that ran, which has build id %s",
                    finder->refused, module->build_id);
    else
        report_note(report, "refused %s: it is not the build that ran, which has no build id",
                    finder->refused);
}

void object_find_files(struct object *object, struct symbols *symbols,
                       const struct process *process, const struct module *module)
{
    struct report *report = &symbols->input->report;
    struct finder finder = {.build_id = module->build_id};

    if (module->path[0] == '[' || !module->path[0] || elf_version(EV_CURRENT) == EV_NONE)
        return;
    if (locate_module(symbols, process, module->path, attempt, &finder))
        finder.refused[0] = '\0';
    object->main = finder.found;
    if ((object->dwarf = open_dwarf(object->main))) {
        find_shared_file(object, symbols, process, finder.path);
        return;
    }

    const char *link =
        object->main ? dwelf_elf_gnu_debuglink(object->main, &finder.link_checksum) : NULL;
    finder.checks_link = !*module->build_id;
    if (search_debug_file(&finder, symbols, module->path, link)) {
        object->debug = finder.found;
        object->dwarf = open_dwarf(object->debug);
        find_shared_file(object, symbols, process, finder.path);
    } else if (finder.refused[0]) {
        tell_of_refusal(report, &finder, module);
    } else if (!object->main) {
        report_note(
            report,
            "cannot find %s, so its frames have no names; try --sysroot, --map-path or --debug-dir",
            module->path);
    }
}
