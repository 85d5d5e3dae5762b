/* Reads the dynamic section of a loaded module. */
#include "config.h"

#include "preload/runtime/dynamic.h"

#include "base/elf_reader.h"

#if defined(__x86_64__)
#define ADDRESS_RELOCATION R_X86_64_GLOB_DAT
#elif defined(__i386__)
#define ADDRESS_RELOCATION R_386_GLOB_DAT
#elif defined(__aarch64__)
#define ADDRESS_RELOCATION R_AARCH64_GLOB_DAT
#elif defined(__s390__)
#define ADDRESS_RELOCATION R_390_GLOB_DAT
#else
#define ADDRESS_RELOCATION 0
#endif

#define VERSION_HIDDEN 0x8000
#define TYPE_BITS (sizeof(void *) == 8 ? 32 : 8)

static struct dynamic read_entries(uintptr_t bias, const ElfW(Dyn) * entries)
{
    struct dynamic dynamic = {.entries = entries, .bias = bias};

    for (const ElfW(Dyn) *entry = entries; entry && entry->d_tag; entry++)
        if ((size_t)entry->d_tag < COUNT_OF(dynamic.values))
            dynamic.values[entry->d_tag] = entry->d_un.d_val;
        else if (entry->d_tag == DT_GNU_HASH)
            dynamic.gnu_hash = entry->d_un.d_val;
        else if (entry->d_tag == DT_VERSYM)
            dynamic.versions = entry->d_un.d_val;
        else if (entry->d_tag == DT_RELACOUNT || entry->d_tag == DT_RELCOUNT)
            dynamic.relative_count = entry->d_un.d_val;
    return dynamic;
}

struct dynamic dynamic_read(const struct dl_phdr_info *module)
{
    const ElfW(Dyn) *entries = NULL;

    EACH_SEGMENT(header, module)
    if (header->p_type == PT_DYNAMIC)
        entries = (const void *)(module->dlpi_addr + header->p_vaddr);
    return read_entries(module->dlpi_addr, entries);
}

struct dynamic dynamic_of(const struct link_map *map)
{
    return read_entries(map->l_addr, map->l_ld);
}

/* The loader has added the bias to these addresses on most processors, but not on all. */
static const void *in_memory(const struct dynamic *dynamic, uintptr_t value)
{
    return (const void *)(value && value < dynamic->bias ? value + dynamic->bias : value);
}

const void *dynamic_address(const struct dynamic *dynamic, int tag)
{
    return in_memory(dynamic, dynamic->values[tag]);
}

const char *dynamic_soname(const struct dynamic *dynamic)
{
    uintptr_t offset = dynamic->values[DT_SONAME];

    return offset ? (const char *)dynamic_address(dynamic, DT_STRTAB) + offset : "";
}

static const ElfW(Sym) *
    match(const struct dynamic *dynamic, size_t index, const char *name, bool even_hidden)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_address(dynamic, DT_SYMTAB) + index;
    const ElfW(Half) *versions = in_memory(dynamic, dynamic->versions);
    const char *names = dynamic_address(dynamic, DT_STRTAB);

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_info >> 4 == STB_LOCAL ||
        strcmp(names + symbol->st_name, name) != 0)
        return NULL;
    return even_hidden || !versions || !(versions[index] & VERSION_HIDDEN) ? symbol : NULL;
}

static const ElfW(Sym) *
    find_by_gnu_hash(const struct dynamic *dynamic, const char *name, bool even_hidden)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *table = in_memory(dynamic, dynamic->gnu_hash);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    uint32_t hash = 5381;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index;) {
        uint32_t link = buckets[table->bucket_count + index - table->first_symbol];
        const ElfW(Sym) *symbol =
            (link ^ hash) > 1 ? NULL : match(dynamic, index, name, even_hidden);

        if (symbol)
            return symbol;
        index = link & 1 ? 0 : index + 1;
    }
    return NULL;
}

const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, const char *name, bool even_hidden)
{
    /* The older table's second word counts the symbols. Few modules have no other. */
    const Elf_Symndx *old_table = dynamic_address(dynamic, DT_HASH);
    const ElfW(Sym) *symbol = NULL;

    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name, even_hidden);
    for (size_t index = 1; old_table && !symbol && index < old_table[1]; index++)
        symbol = match(dynamic, index, name, even_hidden);
    return symbol;
}

bool dynamic_next_import(const struct dynamic *dynamic, struct import *import)
{
    const uintptr_t *values = dynamic->values;
    bool has_addends = values[DT_RELA] || values[DT_PLTREL] == DT_RELA;
    size_t size = has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    size_t skipped = dynamic->relative_count * size, calls = values[DT_PLTRELSZ];
    size_t others = values[has_addends ? DT_RELASZ : DT_RELSZ];

    while (import->next < calls + others - MIN(skipped, others)) {
        bool is_call = import->next < calls;
        const char *table = dynamic_address(dynamic, is_call       ? DT_JMPREL
                                                     : has_addends ? DT_RELA
                                                                   : DT_REL);
        const ElfW(Rel) *entry =
            (const void *)(table + (is_call ? import->next : import->next - calls + skipped));
        uint64_t index = (uint64_t)entry->r_info >> TYPE_BITS;

        import->next += size;
        if (!index)
            continue;
        import->slot = (uintptr_t *)(dynamic->bias + entry->r_offset);
        import->symbol = (const ElfW(Sym) *)dynamic_address(dynamic, DT_SYMTAB) + index;
        import->name = (const char *)dynamic_address(dynamic, DT_STRTAB) + import->symbol->st_name;
        import->use = is_call ? IMPORT_CALL
                      : entry->r_info - (index << TYPE_BITS) == ADDRESS_RELOCATION
                          ? IMPORT_ADDRESS
                          : IMPORT_VARIABLE;
        return true;
    }
    return false;
}

bool dynamic_imports(const struct dynamic *dynamic, const char *name)
{
    for (struct import import = {0}; dynamic_next_import(dynamic, &import);)
        if (import.name[0] == name[0] && import.symbol->st_shndx == SHN_UNDEF &&
            !strcmp(import.name, name))
            return true;
    return false;
}
