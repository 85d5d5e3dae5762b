/* Looks an address up in a module's symbol tables and DWARF. */
#include "config.h"

#include <dwarf.h>
#include <stdlib.h>

#include "analysis/common/arrays.h"
#include "analysis/symbols/elf_file.h"
#include "analysis/symbols/object.h"
#include "base/bytes.h"
#include "base/radix_sort.h"

#define MAX_NESTING 256

static bool add_symbol(struct object *object, const GElf_Sym *symbol, const char *name,
                       bool of_data)
{
    __typeof__(object->functions) *list = of_data ? &object->variables : &object->functions;
    unsigned type = GELF_ST_TYPE(symbol->st_info);

    /* A program that is not position-independent lends an imported function its PLT entry. */
    if (!name || !*name || (symbol->st_shndx == SHN_UNDEF && (of_data || !symbol->st_value)) ||
        (of_data ? type != STT_OBJECT || !symbol->st_size
                 : type != STT_FUNC && type != STT_GNU_IFUNC))
        return true;
    /* Prefer strdup to __strdup, and both to a local or versioned alias. */
    unsigned rank = (unsigned)strspn(name, "_") +
                    (GELF_ST_BIND(symbol->st_info) == STB_LOCAL) * 100u +
                    !!strchr(name, '@') * 200u;
    return vec_push(list, ((struct symbol){symbol->st_value, symbol->st_size, name, rank}));
}

static bool add_symbols(struct object *object, Elf *elf, bool of_data)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        Elf_Data *data;

        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
            !(data = elf_getdata(section, NULL)))
            continue;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (!add_symbol(object, &symbol, elf_strptr(elf, header.sh_link, symbol.st_name),
                            of_data))
                return false;
    }
    return true;
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

/* Fedora and its kin keep a stripped file's functions in .gnu_debugdata, compressed. libdwfl reads
 * that, and the symbols of a file that has no section headers. */
static bool add_hidden_symbols(struct object *object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};

    if (!object->path || object->debug ||
        (elf_nextscn(object->main, NULL) && !elf_section(object->main, ".gnu_debugdata")))
        return true;
    if (!(object->hidden_symbols = dwfl_begin(&callbacks)))
        return false;
    Dwfl_Module *module = dwfl_report_elf(object->hidden_symbols, "", object->path, -1, 0, true);
    dwfl_report_end(object->hidden_symbols, NULL, NULL);
    for (int i = 0, count = module ? dwfl_module_getsymtab(module) : 0; i < count; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(module, i, &symbol, NULL);

        if (!add_symbol(object, &symbol, name, false))
            return false;
    }
    return true;
}

/* Not from .debug_aranges, which Clang leaves out. */
static bool add_units(struct object *object)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;

    while (object->dwarf && !dwarf_get_units(object->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
        Dwarf_Addr base, start, end;

        for (ptrdiff_t at = 0; die.addr && (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            /* The linker leaves 0 or 1 for code that it dropped. */
            if (start > 1 && end > start &&
                !vec_push(&object->units, ((struct unit_range){start, end, die})))
                return false;
    }
    return true;
}

/* The best name for an address sorts last, where the search ends. */
static int compare_symbols(const void *a, const void *b)
{
    const struct symbol *first = a, *second = b;

    if (first->address != second->address)
        return COMPARE(first->address, second->address);
    if (!first->size != !second->size)
        return first->size ? 1 : -1;
    return first->rank != second->rank ? (int)second->rank - (int)first->rank
                                       : strcmp(second->name, first->name);
}

/* A large program has so many that qsort alone takes longer than reading them. */
static bool sort_functions(struct object *object)
{
    size_t count = object->functions.count;
    struct radix_item *items = array_alloc(count, 2 * sizeof *items);
    struct symbol *sorted = items ? array_alloc(count, sizeof *sorted) : NULL;

    if (sorted) {
        for (size_t i = 0; i < count; i++)
            items[i] = (struct radix_item){
                (int64_t)(object->functions.items[i].address ^ (uint64_t)INT64_MIN),
                &object->functions.items[i]};
        const struct radix_item *order = count ? radix_sort(items, items + count, count) : NULL;
        for (size_t i = 0, first = 0; i < count; i++) {
            sorted[i] = *(const struct symbol *)order[i].value;
            if (i + 1 < count && order[i + 1].key == order[i].key)
                continue;
            if (i > first)
                qsort(sorted + first, i + 1 - first, sizeof *sorted, compare_symbols);
            first = i + 1;
        }
        free(object->functions.items);
        object->functions.items = sorted;
        object->functions.capacity = count;
    }
    free(items);
    return sorted;
}

static int compare_units(const void *a, const void *b)
{
    return COMPARE(((const struct unit_range *)a)->start, ((const struct unit_range *)b)->start);
}

bool object_index(struct object *object)
{
    if (!add_symbols(object, object->main, false) || !add_symbols(object, object->debug, false) ||
        !add_hidden_symbols(object) || !add_units(object) || !sort_functions(object))
        return false;
    vec_sort(&object->units, compare_units);
    return true;
}

/* The last of sorted items, each starting with its address, that is not past `address`. */
static void *last_up_to(void *items, size_t count, size_t item_size, uint64_t address)
{
    size_t low = 0;

    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (load_host64((char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (char *)items + (low - 1) * item_size : NULL;
}

/* In a stripped file, the nearest exported symbol is another function's, so the size decides. */
static const struct symbol *symbol_at(struct symbol *symbols, size_t count, uint64_t address)
{
    const struct symbol *symbol = last_up_to(symbols, count, sizeof *symbol, address);

    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const char *object_function_at(struct object *object, uint64_t address)
{
    const struct symbol *symbol =
        last_up_to(object->functions.items, object->functions.count, sizeof *symbol, address);

    return symbol && symbol->address == address ? symbol->name : NULL;
}

const struct symbol *object_variable_at(struct object *object, uint64_t address)
{
    if (!object->has_variables) {
        object->has_variables = true;
        if (add_symbols(object, object->main, true))
            add_symbols(object, object->debug, true);
        vec_sort(&object->variables, compare_symbols);
    }
    return symbol_at(object->variables.items, object->variables.count, address);
}

struct chain {
    Dwarf_Die dies[PLACE_MAX_ITEMS]; /* the function, then each one inlined in the one before */
    size_t count;
    Dwarf_Die block; /* the innermost */
};

static bool descend(Dwarf_Die *parent, uint64_t address, struct chain *chain, unsigned nesting)
{
    Dwarf_Die die;

    for (int end = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool is_code = is_function || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                       tag == DW_TAG_catch_block;

        if (is_code && dwarf_haspc(&die, address) == 1) {
            if (is_function && chain->count < PLACE_MAX_ITEMS)
                chain->dies[chain->count++] = die;
            chain->block = die;
            descend(&die, address, chain, nesting + 1);
            return true;
        }
        /* Lambdas, OpenMP regions and Fortran's inner procedures lie inside another function's
         * entry. */
        if (!chain->count &&
            (is_code || tag == DW_TAG_namespace || tag == DW_TAG_module ||
             (nesting && (tag == DW_TAG_structure_type || tag == DW_TAG_class_type))) &&
            !dwarf_hasattr(&die, DW_AT_declaration) && descend(&die, address, chain, nesting + 1))
            return true;
    }
    return false;
}

/* libdw reads strings from DWARF 5's supplementary file, but follows no reference into it. */
static Dwarf_Die *follow(Dwarf_Attribute *reference, Dwarf_Die *die)
{
    if (dwarf_whatform(reference) != DW_FORM_ref_sup4)
        return dwarf_formref_die(reference, die);
    return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(reference->cu)),
                        load_host32(reference->valp), die);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;

    for (int steps = 0; die && steps < 16; steps++) {
        if (dwarf_attr_integrate(die, name, &attribute))
            return dwarf_formstring(&attribute);
        die = dwarf_attr(die, DW_AT_abstract_origin, &attribute) ||
                      dwarf_attr(die, DW_AT_specification, &attribute)
                  ? follow(&attribute, &origin)
                  : NULL;
    }
    return NULL;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? fallback : number;
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *linkage = text_of(die, DW_AT_linkage_name);

    return linkage ? linkage : text_of(die, DW_AT_MIPS_linkage_name);
}

static void find_call(Dwarf_Die *unit, Dwarf_Die *inlined, struct place_item *item)
{
    Dwarf_Files *files;
    const char *file =
        dwarf_getsrcfiles(unit, &files, NULL)
            ? NULL
            : dwarf_filesrc(files, (size_t)number_of(inlined, DW_AT_call_file, SIZE_MAX), NULL,
                            NULL);

    item->file = file ? file : "";
    item->line = (uint32_t)number_of(inlined, DW_AT_call_line, 0);
}

/* With -gsplit-dwarf, the unit in the file has only the lines. */
static Dwarf_Die whole_unit(Dwarf_Die *unit, struct lookup *found)
{
    Dwarf_Die split;
    uint8_t type;

    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) ||
        type != DW_UT_skeleton)
        return *unit;
    if (split.addr)
        return split;
    if (!(found->missing_unit = text_of(unit, DW_AT_dwo_name)))
        found->missing_unit = text_of(unit, DW_AT_GNU_dwo_name);
    return *unit;
}

static bool is_ada(Dwarf_Die *unit)
{
    const int ada_2005 = 0x2e, ada_2012 = 0x2f, language = dwarf_srclang(unit);

    return language == DW_LANG_Ada83 || language == DW_LANG_Ada95 || language == ada_2005 ||
           language == ada_2012;
}

void object_look_up(struct object *object, uint64_t address, struct lookup *found)
{
    struct unit_range *range =
        last_up_to(object->units.items, object->units.count, sizeof *range, address);
    const struct symbol *function =
        symbol_at(object->functions.items, object->functions.count, address);
    const char *symbol = function ? function->name : NULL;
    struct chain chain = {.count = 0};

    *found = (struct lookup){.count = symbol != NULL, .items = {{"", "", 0}}, .symbols = {symbol}};
    if (!range || address >= range->end)
        return;

    Dwarf_Line *line = dwarf_getsrc_die(&range->unit, address);
    const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;
    if (file && !dwarf_lineno(line, &number))
        found->items[0] = (struct place_item){"", file, (uint32_t)number};

    Dwarf_Die unit = whole_unit(&range->unit, found);
    descend(&unit, address, &chain, 0);
    for (size_t i = 0; i < chain.count; i++) {
        Dwarf_Die *die = &chain.dies[chain.count - 1 - i];
        const char *name = text_of(die, DW_AT_name), *linkage = linkage_name(die);

        found->items[i].function = name ? name : "";
        found->has_linkage_name[i] = linkage;
        /* A function with internal linkage has its full name only in the symbol table. */
        found->symbols[i] = linkage || i + 1 < chain.count ? linkage : symbol;
        if (i)
            find_call(&range->unit, die + 1, &found->items[i]);
    }
    found->count = MAX(chain.count, 1);
    found->folder = text_of(&range->unit, DW_AT_comp_dir);
    found->is_ada = is_ada(&unit);
    found->row = line;
    found->unit = range->unit;
    found->block = chain.block;
    if (chain.count && chain.count < PLACE_MAX_ITEMS)
        found->function = chain.dies[chain.count - 1];
}
