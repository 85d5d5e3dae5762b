/* Reads through libelf and libdw what identifies a file, and opens its DWARF. */
#include "config.h"

#include "analysis/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analysis/symbols/debug_sections.h"
#include "base/out.h"

#define COMPRESSED_BY_ZSTD 2

/* This writes a global of libelf's, so it must not wait until threads are at work. */
__attribute__((constructor)) static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static int open_regular(const char *path)
{
    struct stat status;

    return stat(path, &status) || !S_ISREG(status.st_mode) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
}

Elf *elf_open(const char *path)
{
    int fd = open_regular(path);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD))) {
        elf_end(elf);
        elf = NULL;
    }
    if (fd >= 0)
        close(fd);
    return elf;
}

Elf_Scn *elf_section(Elf *elf, const char *name)
{
    size_t names;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));) {
        const char *own =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

        if (own && !strcmp(own, name))
            return section;
    }
    return NULL;
}

static const char *id_text(char text[ELF_ID_TEXT_SIZE], const uint8_t *bytes, ssize_t size)
{
    *put_hex_bytes(text, bytes, (size_t)MIN(MAX(size, 0), ELF_ID_TEXT_SIZE / 2)) = '\0';
    return text;
}

/* libdw follows DWARF 5's references to a supplementary file, but has no call for the section that
 * names it: a version, whether this is that file, its name, and a counted checksum. */
static const char *read_supplement(Elf *elf, bool is_supplement, char id[ELF_ID_TEXT_SIZE])
{
    Elf_Data *data = elf_getdata(elf_section(elf, ".debug_sup"), NULL);
    const uint8_t *start = data && data->d_size > 4 ? data->d_buf : NULL;
    const uint8_t *zero = start ? memchr(start + 3, 0, data->d_size - 4) : NULL;

    if (!zero || start[2] != is_supplement || zero[1] > start + data->d_size - (zero + 2))
        return NULL;
    id_text(id, zero + 2, zero[1]);
    return (const char *)start + 3;
}

const char *elf_id(Elf *elf, char text[ELF_ID_TEXT_SIZE])
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

    return size <= 0 && read_supplement(elf, true, text) ? text : id_text(text, bytes, size);
}

uint32_t elf_link_checksum(Elf *elf)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);

    return (uint32_t)crc32_z(0, bytes, size);
}

/* libdw has unpacked every section that it could. */
static void note_compression(Elf *elf, const char *path, struct report *report)
{
    static const char *const needed[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                         ".debug_str"};
    GElf_Chdr header;

    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (gelf_getchdr(elf_section(elf, needed[i]), &header) &&
            header.ch_type == COMPRESSED_BY_ZSTD) {
            report_note(report,
                        "libdw %s cannot read the zstd sections of %s, so its frames have no "
                        "lines; that needs release 0.189 or later, built with zstd",
                        dwfl_version(NULL), path);
            return;
        }
}

/* libdw takes the folder of .dwo files and the name of the .dwp from the file's descriptor. A
 * separate debug file's package is named after the program, so that takes the descriptor's place.
 */
static void point_at_package(Elf *elf, int fd, const char *program)
{
    char package[PATH_MAX];

    snprintf(package, sizeof package, "%s.dwp", program);
    int other = access(package, F_OK) || !elf_rawfile(elf, NULL) ? -1 : open_regular(program);
    if (other >= 0) {
        dup3(other, fd, O_CLOEXEC);
        close(other);
    }
}

Dwarf *elf_open_dwarf(Elf **elf, void **memory, const char *path, const char *program,
                      struct report *report)
{
    if (!*elf || (!elf_section(*elf, ".debug_info") && !elf_section(*elf, ".zdebug_info")))
        return NULL;
    int fd = open_regular(path);
    Elf *again = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CU *unit;

    if (again && program)
        point_at_package(again, fd, program);
    void *inflated = again ? debug_sections_prepare(again) : NULL;
    Dwarf *dwarf = again ? dwarf_begin_elf(again, DWARF_C_READ, NULL) : NULL;
    if (again)
        note_compression(again, path, report);
    if (dwarf && !dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) &&
        !elf_cntl(again, ELF_C_FDREAD)) {
        elf_end(*elf);
        *elf = again;
        *memory = inflated;
    } else {
        dwarf_end(dwarf);
        elf_end(again);
        free(inflated);
        dwarf = NULL;
    }
    if (fd >= 0)
        close(fd);
    return dwarf;
}

const char *elf_shared_file(Dwarf *dwarf, char id[ELF_ID_TEXT_SIZE])
{
    const char *name = NULL;
    const void *bytes = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);

    if (size <= 0)
        return read_supplement(dwarf_getelf(dwarf), false, id);
    id_text(id, bytes, size);
    return name;
}
