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
enum { DEFAULT_VERSION, ANY_VERSION, OLDEST_VERSION }; /* else as the table of versions has it */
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
        else if (entry->d_tag == DT_VERDEF)
            dynamic.versions_defined = entry->d_un.d_val;
        else if (entry->d_tag == DT_VERNEED)
            dynamic.versions_needed = entry->d_un.d_val;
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
    match(const struct dynamic *dynamic, size_t index, const char *name, unsigned version)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_address(dynamic, DT_SYMTAB) + index;
    const ElfW(Half) *versions = in_memory(dynamic, dynamic->versions);
    const char *names = dynamic_address(dynamic, DT_STRTAB);

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_info >> 4 == STB_LOCAL ||
        strcmp(names + symbol->st_name, name) != 0)
        return NULL;
    unsigned own = versions ? versions[index] : 0;
    return version == ANY_VERSION ||
                   (version == DEFAULT_VERSION ? !(own & VERSION_HIDDEN) : own == version)
               ? symbol
               : NULL;
}

/* Its buckets follow the filter, and a link for each symbol follows those. */
struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    ElfW(Addr) filter[];
};

size_t dynamic_symbol_count(const struct dynamic *dynamic)
{
    const struct gnu_hash *table = in_memory(dynamic, dynamic->gnu_hash);
    const Elf_Symndx *old_table = dynamic_address(dynamic, DT_HASH);
    uint32_t last = 0;

    if (!table)
        return old_table ? old_table[1] : 0;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    for (size_t i = 0; i < table->bucket_count; i++)
        last = MAX(last, buckets[i]);
    while (last && !(buckets[table->bucket_count + last - table->first_symbol] & 1))
        last++;
    return (size_t)last + 1;
}

static const ElfW(Sym) *
    find_by_gnu_hash(const struct dynamic *dynamic, const char *name, unsigned version)
{
    const struct gnu_hash *table = in_memory(dynamic, dynamic->gnu_hash);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    uint32_t hash = 5381;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index;) {
        uint32_t link = buckets[table->bucket_count + index - table->first_symbol];
        const ElfW(Sym) *symbol = (link ^ hash) > 1 ? NULL : match(dynamic, index, name, version);

        if (symbol)
            return symbol;
        index = link & 1 ? 0 : index + 1;
    }
    return NULL;
}

static const ElfW(Sym) * find(const struct dynamic *dynamic, const char *name, unsigned version)
{
    /* The older table's second word counts the symbols. Few modules have no other. */
    const Elf_Symndx *old_table = dynamic_address(dynamic, DT_HASH);
    const ElfW(Sym) *symbol = NULL;

    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name, version);
    for (size_t index = 1; old_table && !symbol && index < old_table[1]; index++)
        symbol = match(dynamic, index, name, version);
    return symbol;
}

const ElfW(Sym) * dynamic_find(const struct dynamic *dynamic, const char *name, bool even_hidden)
{
    return find(dynamic, name, even_hidden ? ANY_VERSION : DEFAULT_VERSION);
}

const ElfW(Half) * dynamic_version_of(const struct dynamic *dynamic, const ElfW(Sym) * symbol)
{
    const ElfW(Half) *versions = in_memory(dynamic, dynamic->versions);

    return versions ? versions + (symbol - (const ElfW(Sym) *)dynamic_address(dynamic, DT_SYMTAB))
                    : NULL;
}

/* The entries about versions are chained by offsets. */
static const void *follow(const void *entry, size_t offset)
{
    return offset ? (const char *)entry + offset : NULL;
}

/* The hash of the name of the version that an import asks for; 0 for none. */
static uint32_t version_needed(const struct dynamic *dynamic, const struct import *import)
{
    const ElfW(Half) *version = dynamic_version_of(dynamic, import->symbol);

    for (const ElfW(Verneed) *file = in_memory(dynamic, dynamic->versions_needed); file && version;
         file = follow(file, file->vn_next))
        for (const ElfW(Vernaux) *each = follow(file, file->vn_aux); each;
             each = follow(each, each->vna_next))
            if (!((each->vna_other ^ *version) & ~VERSION_HIDDEN))
                return each->vna_hash;
    return 0;
}

const ElfW(Sym) * dynamic_find_version(const struct dynamic *owner, const struct dynamic *importer,
                                       const struct import *import)
{
    uint32_t hash = version_needed(importer, import);

    for (const ElfW(Verdef) *each = in_memory(owner, owner->versions_defined); each;
         each = follow(each, each->vd_next))
        if (hash ? each->vd_hash == hash : each->vd_ndx == OLDEST_VERSION)
            return find(owner, import->name, each->vd_ndx | VERSION_HIDDEN);
    return NULL;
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
