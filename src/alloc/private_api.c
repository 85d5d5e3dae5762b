/* Finds calls to an allocator's own interface, which bypass the hooks, operators that the hooks
 * bypass, and calls to litl_snapshot. */
#include "config.h"

#include "alloc/dynamic.h"
#include "alloc/modules.h"
#include "snapshot/snapshot.h"

static bool is_private(const char *name)
{
    static const char *const prefixes[] = {"mallocx",
                                           "rallocx",
                                           "xallocx",
                                           "dallocx",
                                           "sdallocx",
                                           "je_malloc",
                                           "je_calloc",
                                           "je_realloc",
                                           "je_free",
                                           "tc_malloc",
                                           "tc_calloc",
                                           "tc_realloc",
                                           "tc_free",
                                           "tc_new",
                                           "tc_delete",
                                           "tc_memalign",
                                           "tc_posix_memalign",
                                           "mi_malloc",
                                           "mi_calloc",
                                           "mi_zalloc",
                                           "mi_realloc",
                                           "mi_free",
                                           "mi_new",
                                           "mi_heap_malloc",
                                           "mi_heap_calloc",
                                           "mi_heap_zalloc",
                                           "mi_aligned_alloc",
                                           "mi_posix_memalign",
                                           "scalable_malloc",
                                           "scalable_aligned_malloc"};

    if (!strchr("mrxdsjt", name[0]) || strstr(name, "size") || strstr(name, "stats"))
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

typedef bool match_fn(const ElfW(Sym) * symbol, const char *name);

/* A weak reference is a test for an allocator that may well be absent. */
static bool is_private_import(const ElfW(Sym) * symbol, const char *name)
{
    return symbol->st_shndx == SHN_UNDEF &&
           (alloc.allocator.size || symbol->st_info >> 4 != STB_WEAK) && is_private(name);
}

static bool is_snapshot_import(const ElfW(Sym) * symbol, const char *name)
{
    return symbol->st_shndx == SHN_UNDEF && !strcmp(name, "litl_snapshot");
}

static bool is_own_new(const ElfW(Sym) * symbol, const char *name)
{
    return symbol->st_shndx != SHN_UNDEF && (!strcmp(name, "_Znwm") || !strcmp(name, "_Znwj"));
}

static bool is_part_of_runtime(const ElfW(Sym) * symbol, const char *name)
{
    return symbol->st_shndx != SHN_UNDEF && !strcmp(name, "_ZSt15get_new_handlerv");
}

static const char *find_call(const struct dynamic *dynamic, int table, size_t size,
                             size_t entry_size, match_fn *matches)
{
    const ElfW(Sym) *symbols = dynamic_address(dynamic, DT_SYMTAB);
    const char *names = dynamic_address(dynamic, DT_STRTAB),
               *entries = dynamic_address(dynamic, table);

    for (size_t at = 0; entries && symbols && names && at + entry_size <= size; at += entry_size) {
        uint64_t info = ((const ElfW(Rel) *)(entries + at))->r_info;
        size_t index = (size_t)(info >> (sizeof(void *) == 8 ? 32 : 8));
        const ElfW(Sym) *symbol = &symbols[index];

        if (index && matches(symbol, names + symbol->st_name))
            return names + symbol->st_name;
    }
    return NULL;
}

static const char *find_in_plt(const struct dynamic *dynamic, match_fn *matches)
{
    return find_call(dynamic, DT_JMPREL, dynamic->values[DT_PLTRELSZ],
                     dynamic->values[DT_PLTREL] == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel)),
                     matches);
}

/* Code built without a PLT has its calls among many other entries. */
static const char *find_import(const struct dynamic *dynamic, match_fn *matches, bool is_thorough)
{
    const char *name = find_in_plt(dynamic, matches);

    if (name || (!is_thorough && dynamic->values[DT_PLTRELSZ] >= 16 * sizeof(ElfW(Rela))))
        return name;
    return find_call(dynamic, DT_RELA, dynamic->values[DT_RELASZ], sizeof(ElfW(Rela)), matches);
}

/* Untraced, such a plugin's calls would find no other operator before its own. */
static void check_operators(const struct dynamic *dynamic, const char *path)
{
    static atomic_bool given;

    if (!alloc.has_operators && find_in_plt(dynamic, is_own_new) &&
        !find_in_plt(dynamic, is_part_of_runtime))
        recorder.warn_once(&given,
                           "%.400s has its own operator new, but ours comes first and uses malloc; "
                           "add it to LD_PRELOAD to keep its own",
                           path);
}

void private_api_check(const struct dl_phdr_info *module, const char *path)
{
    static atomic_bool given;
    struct dynamic dynamic = dynamic_read(module);
    const char *name = find_import(&dynamic, is_private_import, alloc.allocator.size);
    if (name)
        recorder.warn_once(
            &given,
            "%.400s calls %.50s, which is private to its allocator; those calls are not recorded",
            path, name);
    check_operators(&dynamic, path);
    if (find_import(&dynamic, is_snapshot_import, false))
        snapshot_expect();
}
