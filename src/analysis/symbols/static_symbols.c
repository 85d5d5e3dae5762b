/* Lists the large writable variables in a module's symbol tables. */
#include "config.h"

#include "analysis/symbols/static_symbols.h"

#include <fnmatch.h>

#include "analysis/common/arrays.h"
#include "analysis/symbols/statics.h"
#include "base/path.h"

struct listing {
    static_symbols_t symbols;
    bool has_fortran;
    uint64_t below_handle; /* where its thread-local variables start; 0 if that is not known */
};

/* The program's own lie just below a thread's handle on x86-64. The loader places any others. */
static uint64_t find_thread_block(Elf *elf)
{
    GElf_Ehdr file;
    GElf_Phdr header;
    uint64_t size = 0;
    bool is_program = false;

    if (!elf || !gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
        return 0;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        is_program |= header.p_type == PT_INTERP;
        if (header.p_type == PT_TLS)
            size = header.p_memsz +
                   ((0 - header.p_memsz - header.p_vaddr) & (MAX(header.p_align, 1) - 1));
    }
    return is_program ? size : 0;
}

/* A source file, for which Flang has one name; a main program; or a call to a compiler's runtime.
 */
static bool shows_fortran(const GElf_Sym *symbol, const char *name)
{
    static const char *const starts[] = {"MAIN__",    "_gfortran_", "for_set_reentrancy",
                                         "_FortranA", "_QQmain",    "__BLNK__"};

    if (GELF_ST_TYPE(symbol->st_info) == STT_FILE)
        return !fnmatch("@(FIRModule|*.@(f|for|ftn|f[0-9][0-9]))", name,
                        FNM_EXTMATCH | FNM_CASEFOLD);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (*name == *starts[i] && !strncmp(name, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static bool is_writable(Elf *elf, const GElf_Sym *symbol)
{
    Elf_Scn *section = symbol->st_shndx < SHN_LORESERVE ? elf_getscn(elf, symbol->st_shndx) : NULL;
    GElf_Shdr header;

    return section && gelf_getshdr(section, &header) && header.sh_flags & SHF_WRITE;
}

static bool add_table(struct listing *listing, Elf *elf, Elf_Data *data, size_t names)
{
    const char *file = NULL;
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, names, symbol.st_name);
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;

        if (type == STT_FILE)
            file = name && *name ? path_base(name) : NULL;
        if (!name || !*name)
            continue;
        listing->has_fortran = listing->has_fortran || shows_fortran(&symbol, name);
        if (symbol.st_size >= STATIC_SIZE_MIN &&
            (type == STT_OBJECT || type == STT_COMMON ||
             (type == STT_TLS && symbol.st_value < listing->below_handle)) &&
            is_writable(elf, &symbol) &&
            !vec_push(&listing->symbols,
                      (struct static_symbol){symbol.st_value, symbol.st_size, type == STT_TLS,
                                             is_local, name, .file = is_local ? file : NULL}))
            return false;
    }
    return true;
}

static bool add_tables(struct listing *listing, Elf *elf)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        Elf_Data *data;

        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
            (data = elf_getdata(section, NULL)) && !add_table(listing, elf, data, header.sh_link))
            return false;
    }
    return true;
}

/* Of several at one address, the largest comes first, and then the plainest name. */
static int compare_addresses(const void *a, const void *b)
{
    const struct static_symbol *first = a, *second = b;
    int order = COMPARE(first->is_thread_local, second->is_thread_local);

    order = order ? order : COMPARE(first->address, second->address);
    order = order ? order : larger_first(first->size, second->size);
    order = order ? order : COMPARE(first->is_local, second->is_local);
    order = order ? order : COMPARE(strspn(first->symbol, "_"), strspn(second->symbol, "_"));
    return order ? order : strcmp(first->symbol, second->symbol);
}

static int compare_sizes(const void *a, const void *b)
{
    int order = larger_first(((const struct static_symbol *)a)->size,
                             ((const struct static_symbol *)b)->size);

    return order ? order : compare_addresses(a, b);
}

static void drop_aliases(static_symbols_t *symbols)
{
    const struct static_symbol *last = NULL;
    size_t kept = 0;

    vec_sort(symbols, compare_addresses);
    VEC_FOR_EACH (symbol, symbols)
        if (!last || last->is_thread_local != symbol.is_thread_local ||
            symbol.address - last->address >= last->size) {
            symbols->items[kept] = symbol;
            last = &symbols->items[kept++];
        }
    symbols->count = kept;
}

static bool name_all(struct listing *listing, Dwarf *dwarf)
{
    bool needs_dwarf = false;

    VEC_FOR_EACH (symbol, &listing->symbols)
        needs_dwarf |= static_name_is_partial(symbol.symbol);
    if (dwarf && needs_dwarf && !static_names_from_dwarf(dwarf, &listing->symbols))
        return false;
    for (size_t i = 0; i < listing->symbols.count; i++)
        if (!listing->symbols.items[i].name &&
            !static_name_from_symbol(&listing->symbols.items[i], listing->has_fortran))
            return false;
    return true;
}

static struct static_variable variable_of(const struct listing *listing,
                                          const struct static_symbol *symbol)
{
    return (struct static_variable){
        symbol->is_thread_local ? listing->below_handle - symbol->address : symbol->address,
        symbol->size, symbol->is_thread_local, symbol->name,
        symbol->needs_file && symbol->file ? symbol->file : ""};
}

static bool write_list(struct listing *listing, struct object *object, struct trace_set *input)
{
    size_t size = 0;

    vec_sort(&listing->symbols, compare_sizes);
    VEC_FOR_EACH (symbol, &listing->symbols) {
        struct static_variable variable = variable_of(listing, &symbol);

        size += static_variable_size(&variable);
    }
    uint8_t *to = trace_set_alloc(input, size + 1);
    if (!to)
        return false;
    object->statics = to;
    object->statics_size = size;
    VEC_FOR_EACH (symbol, &listing->symbols) {
        struct static_variable variable = variable_of(listing, &symbol);

        static_variable_put(to, &variable);
        to += static_variable_size(&variable);
    }
    return true;
}

bool static_symbols_list(struct object *object, struct trace_set *input)
{
    struct listing listing = {.below_handle =
                                  find_thread_block(object->main ? object->main : object->debug)};
    bool has_memory = add_tables(&listing, object->main) && add_tables(&listing, object->debug);

    drop_aliases(&listing.symbols);
    has_memory =
        has_memory && name_all(&listing, object->dwarf) && write_list(&listing, object, input);
    VEC_FOR_EACH (symbol, &listing.symbols)
        free(symbol.name);
    free(listing.symbols.items);
    return has_memory;
}
