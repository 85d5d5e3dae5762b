/* Finds and checks a module's files, and copies their sections into memory that no hook sees. */
#include "config.h"

#include "preload/unwind/elf_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/debug_paths.h"
#include "base/elf_reader.h"
#include "preload/unwind/decompress.h"

#define LARGEST_SECTION ((size_t)256 << 20)
#define BUILD_ID_MAX 64

/* Older C libraries lack these. */
enum { SECTION_IS_COMPRESSED = 1 << 11, COMPRESSED_BY_ZLIB = 1, COMPRESSED_BY_ZSTD = 2 };
struct compression_header {
    uint32_t type;
    ElfW(Addr) size, alignment;
};

struct elf_file {
    struct elf_reader elf;
    uint64_t size;
    struct range sections, names, build_id; /* the last is the whole note */
    char path[PATH_MAX];
};

void elf_file_unload(struct range bytes)
{
    runtime_free_pages((void *)bytes.start, bytes.size);
}

static struct range load(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (!size || size > MIN(LARGEST_SECTION, file->size) || offset > file->size - size)
        return (struct range){0};
    struct range bytes = {(uintptr_t)runtime_pages((size_t)size), (size_t)size};
    if (bytes.start && elf_read(&file->elf, (void *)bytes.start, bytes.size, offset))
        return bytes;
    elf_file_unload(bytes);
    return (struct range){0};
}

const ElfW(Shdr) * elf_file_section(const struct elf_file *file, const char *name)
{
    const ElfW(Shdr) *sections = (const void *)file->sections.start;
    size_t size = strlen(name) + 1;

    for (size_t i = 0; i < file->sections.size / sizeof *sections; i++)
        if ((uint64_t)sections[i].sh_name + size <= file->names.size &&
            !memcmp((const char *)file->names.start + sections[i].sh_name, name, size))
            return &sections[i];
    return NULL;
}

/* Sections named .zdebug have an older header: "ZLIB", and the size with its high byte first. */
static struct range expand(struct range packed, bool is_zdebug)
{
    const uint8_t *from = (const uint8_t *)packed.start;
    struct compression_header header = {.type = COMPRESSED_BY_ZLIB};
    size_t skipped = is_zdebug ? 12 : sizeof header;

    if (packed.size < skipped)
        return (struct range){0};
    if (!is_zdebug)
        memcpy(&header, from, sizeof header);
    for (size_t i = 4; is_zdebug && i < skipped; i++)
        header.size = header.size << 8 | from[i];
    uint8_t *to = header.size <= LARGEST_SECTION ? runtime_pages(header.size) : NULL;
    if (to && (header.type == COMPRESSED_BY_ZLIB || header.type == COMPRESSED_BY_ZSTD) &&
        (header.type == COMPRESSED_BY_ZLIB ? decompress_zlib : decompress_zstd)(
            to, header.size, from + skipped, packed.size - skipped))
        return (struct range){(uintptr_t)to, header.size};
    runtime_free_pages(to, header.size);
    return (struct range){0};
}

struct range elf_file_load(const struct elf_file *file, const char *name)
{
    const ElfW(Shdr) *section = elf_file_section(file, name);
    bool is_zdebug = !strncmp(name, ".zdebug", 7);

    if (!section || section->sh_type == SHT_NOBITS)
        return (struct range){0};
    struct range stored = load(file, section->sh_offset, section->sh_size);
    if (!is_zdebug && !(section->sh_flags & SECTION_IS_COMPRESSED))
        return stored;
    struct range bytes = expand(stored, is_zdebug);
    elf_file_unload(stored);
    return bytes;
}

static void release(struct elf_file *file)
{
    if (file->elf.fd >= 0)
        close(file->elf.fd);
    elf_file_unload(file->sections);
    elf_file_unload(file->names);
    elf_file_unload(file->build_id);
    file->elf.fd = -1;
    file->sections = file->names = file->build_id = (struct range){0};
}

void elf_file_close(struct elf_file *file)
{
    release(file);
    runtime_free_pages(file, sizeof *file);
}

static struct elf_file *new_file(void)
{
    struct elf_file *file = runtime_pages(sizeof *file);

    if (file)
        file->elf.fd = -1;
    return file;
}

/* Opens only regular files: a pipe or a device could make us wait. */
static bool open_path(struct elf_file *file, const char *path)
{
    const ElfW(Ehdr) *header = &file->elf.header;
    struct stat status;

    release(file);
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !elf_open(&file->elf, path) ||
        header->e_shentsize != sizeof(ElfW(Shdr)) || header->e_shstrndx >= header->e_shnum)
        return false;
    file->size = (uint64_t)status.st_size;
    file->sections = load(file, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)));
    if (!file->sections.size)
        return false;
    const ElfW(Shdr) *names = (const ElfW(Shdr) *)file->sections.start + header->e_shstrndx;
    file->names = load(file, names->sh_offset, names->sh_size);
    file->build_id = elf_file_load(file, ".note.gnu.build-id");
    return true;
}

static bool is_in_memory(struct checked_reader *reader, struct range bytes, uintptr_t address)
{
    return bytes.size && checked_module_bytes(reader, address, bytes.size) &&
           !memcmp((const void *)bytes.start, (const void *)address, bytes.size);
}

/* The name may have passed to another build. Without an id, the segments' sizes must tell. */
static bool is_loaded(struct checked_reader *reader, const struct elf_file *file,
                      const struct module *module)
{
    const ElfW(Shdr) *note = elf_file_section(file, ".note.gnu.build-id");
    struct range headers =
        load(file, file->elf.header.e_phoff, file->elf.header.e_phnum * sizeof(ElfW(Phdr)));
    bool is_same = is_in_memory(reader, headers, (uintptr_t)module->headers) &&
                   (!note || is_in_memory(reader, file->build_id, module->bias + note->sh_addr));

    elf_file_unload(headers);
    return is_same;
}

/* The kernel knows a mapping's file, whatever name it was opened by and from which folder. */
static bool find_mapped_path(struct elf_file *file, const struct module *module)
{
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char bytes[256], *line = file->path, *path = NULL;
    size_t used = 0;

    for (ssize_t got; !path && fd >= 0 && (got = read(fd, bytes, sizeof bytes)) > 0;)
        for (ssize_t i = 0; i < got && !path; i++) {
            if (bytes[i] != '\n') {
                line[used] = bytes[i];
                used += used < sizeof file->path - 1;
                continue;
            }
            line[used] = '\0';
            used = 0;
            if (range_has(module->range, strtoul(line, NULL, 16)))
                path = strchr(line, '/');
        }
    if (fd >= 0)
        close(fd);
    memmove(line, path ? path : "", path ? strlen(path) + 1 : 1);
    return path;
}

struct elf_file *elf_file_open(struct checked_reader *reader, const struct module *module)
{
    struct elf_file *file = new_file();

    if (!file)
        return NULL;
    if (find_mapped_path(file, module) && open_path(file, file->path) &&
        is_loaded(reader, file, module))
        return file;
    /* These serve without /proc, and for a program whose file has been deleted. */
    const char *name = module->name;
    if (!checked_module_bytes(reader, (uintptr_t)name, 1) || !*name)
        name = "/proc/self/exe";
    if (!*file->path)
        strncat(file->path, name, sizeof file->path - 1);
    if (open_path(file, name) && is_loaded(reader, file, module))
        return file;
    elf_file_close(file);
    return NULL;
}

struct debug_search {
    const struct elf_file *file;
    struct elf_file *debug;
    struct range link; /* a name, and then the CRC-32 that serves where there is no build id */
};

static bool open_if_it_belongs(void *context, const char *path)
{
    const struct debug_search *search = context;
    const struct elf_file *debug = search->debug;
    struct range id = search->file->build_id, link = search->link;

    if (!open_path(search->debug, path))
        return false;
    if (id.size)
        return debug->build_id.size == id.size &&
               !memcmp((const void *)debug->build_id.start, (const void *)id.start, id.size);
    struct range whole = load(debug, 0, debug->size);
    bool is_same = whole.size && link.size > 4 &&
                   has_crc32((const uint8_t *)whole.start, whole.size,
                             load_host32((const uint8_t *)link.start + link.size - 4));
    elf_file_unload(whole);
    return is_same;
}

/* Unlike a reader, it leaves out the folders that variables name: the program may be in setenv. */
struct elf_file *elf_file_open_debug(const struct elf_file *file)
{
    struct elf_file *debug = new_file();
    size_t size = file->build_id.size;
    const uint8_t *id = elf_find_build_id((const uint8_t *)file->build_id.start, &size, 4);
    char id_text[2 * BUILD_ID_MAX + 1] = "";

    if (!debug)
        return NULL;
    for (size_t i = 0; id && i < 2 * MIN(size, BUILD_ID_MAX); i++)
        id_text[i] = "0123456789abcdef"[id[i / 2] >> (i % 2 ? 0 : 4) & 15];
    struct debug_search search = {file, debug, elf_file_load(file, ".gnu_debuglink")};
    const char *link = (const char *)search.link.start;
    bool is_found = debug_paths_try_usual(
        &(struct debug_paths){file->path, file->path, id_text,
                              link && memchr(link, 0, search.link.size) ? link : NULL,
                              open_if_it_belongs, &search, debug->path},
        NULL);
    elf_file_unload(search.link);
    if (is_found)
        return debug;
    elf_file_close(debug);
    return NULL;
}
