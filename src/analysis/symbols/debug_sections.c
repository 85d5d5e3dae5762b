/* libdw inflates every section with zlib as it opens a file. For the C library that takes as long
 * as replaying four million events. */
#include "config.h"

#include "analysis/symbols/debug_sections.h"

#include <stdlib.h>
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "analysis/common/arrays.h"

/* Null unless it is a compressed section of DWARF. */
static const char *compressed_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;

    if (!gelf_getshdr(section, header) || !(header->sh_flags & SHF_COMPRESSED) ||
        header->sh_type == SHT_NOBITS || elf_getshdrstrndx(elf, &names))
        return NULL;
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name && !strncmp(name, ".debug_", strlen(".debug_")) ? name + strlen(".debug_") : NULL;
}

static void hide_unused(Elf *elf)
{
    static const char *const unused[] = {"aranges", "frame", "loc",      "loclists",
                                         "macinfo", "macro", "pubnames", "pubtypes"};
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name = compressed_name(elf, section, &header);

        for (size_t i = 0; name && i < COUNT_OF(unused); i++)
            if (!strcmp(name, unused[i])) {
                header.sh_type = SHT_NOBITS;
                gelf_update_shdr(section, &header);
            }
    }
}

#ifdef HAVE_LIBDEFLATE

#define ALIGNMENT 16
#define DEFLATE_RATIO_MAX 1032

/* 0 unless it is a section for libdeflate. */
static size_t inflated_size(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr compression;

    return compressed_name(elf, section, header) && gelf_getchdr(section, &compression) &&
                   compression.ch_type == ELFCOMPRESS_ZLIB &&
                   compression.ch_size / DEFLATE_RATIO_MAX <= header->sh_size &&
                   compression.ch_size < SIZE_MAX / 2
               ? (size_t)compression.ch_size
               : 0;
}

/* Releases of libdw differ in which of the two views of the data they take. */
static void inflate_section(Elf *elf, Elf_Scn *section, GElf_Shdr *header,
                            struct libdeflate_decompressor *inflater, char *to, size_t size)
{
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    size_t lead = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);

    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header->sh_size = size;
    if (!data || !raw || raw->d_size <= lead ||
        libdeflate_zlib_decompress(inflater, (char *)raw->d_buf + lead, raw->d_size - lead, to,
                                   size, NULL) != LIBDEFLATE_SUCCESS ||
        !gelf_update_shdr(section, header))
        return;
    data->d_buf = raw->d_buf = to;
    data->d_size = raw->d_size = size;
    data->d_type = raw->d_type = ELF_T_BYTE;
}

static size_t padded(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void *inflate_rest(Elf *elf)
{
    GElf_Shdr header;
    size_t total = 0;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (__builtin_add_overflow(total, padded(inflated_size(elf, section, &header)), &total))
            return NULL;
    struct libdeflate_decompressor *inflater = total ? libdeflate_alloc_decompressor() : NULL;
    char *memory = inflater ? malloc(total) : NULL, *to = memory;

    if (memory)
        array_prefer_huge_pages(memory);
    for (Elf_Scn *section = NULL; memory && (section = elf_nextscn(elf, section));) {
        size_t size = inflated_size(elf, section, &header);

        if (size && padded(size) <= (size_t)(memory + total - to)) {
            inflate_section(elf, section, &header, inflater, to, size);
            to += padded(size);
        }
    }
    libdeflate_free_decompressor(inflater);
    return memory;
}

#else

#define inflate_rest(elf) NULL

#endif

void *debug_sections_prepare(Elf *elf)
{
    hide_unused(elf);
    return inflate_rest(elf);
}
