/* Finds in the debug data what a symbol such as work.4 or grid_ does not tell: the procedure that
 * has the variable, and whether it is a COMMON block. */
#include "config.h"

#include <dwarf.h>
#include <stdio.h>

#include "analysis/symbols/static_symbols.h"
#include "base/bytes.h"

#define MAX_NESTING 32
#define SCOPE_SIZE 512

struct search {
    struct table wanted; /* the symbols, by key_of */
    char scope[SCOPE_SIZE];
    bool has_failed;
};

static uint64_t key_of(uint64_t address, bool is_thread_local)
{
    return 2 * address + is_thread_local;
}

static const char *name_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

/* Null unless the entry lies at the start of a symbol that is wanted. */
static struct static_symbol *symbol_at(const struct search *search, Dwarf_Die *die)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *steps;
    size_t count;

    if (!dwarf_attr(die, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &steps, &count) || !count || count > 2)
        return NULL;
    Dwarf_Addr address = steps->number;
    if (count == 2)
        return steps[1].atom == DW_OP_form_tls_address ||
                       steps[1].atom == DW_OP_GNU_push_tls_address
                   ? table_get(&search->wanted, key_of(address, true))
                   : NULL;
    if (steps->atom == DW_OP_addrx ? dwarf_getlocation_attr(&location, steps, &indexed) ||
                                         dwarf_formaddr(&indexed, &address)
                                   : steps->atom != DW_OP_addr)
        return NULL;
    return table_get(&search->wanted, key_of(address, false));
}

static void give_name(struct search *search, struct static_symbol *symbol, char *name)
{
    search->has_failed |= !name;
    free(symbol->name);
    symbol->name = name;
}

/* A block's name wins over that of a member, or of the struct through which C sees it. */
static void visit_common(struct search *search, Dwarf_Die *block)
{
    struct static_symbol *symbol = symbol_at(search, block);
    const char *name = name_of(block);
    Dwarf_Die member;

    if (!symbol && !dwarf_child(block, &member))
        symbol = symbol_at(search, &member);
    if (!symbol)
        return;
    give_name(search, symbol, static_name_of_common(name ? name : "", name ? strlen(name) : 0));
    symbol->needs_file = false;
}

static void visit_variable(struct search *search, Dwarf_Die *die, size_t scope_size)
{
    struct static_symbol *symbol = symbol_at(search, die);
    const char *name = symbol && !symbol->name ? name_of(die) : NULL;
    char *whole;

    if (!name)
        return;
    give_name(search, symbol,
              asprintf(&whole, "%.*s%s", (int)scope_size, search->scope, name) < 0 ? NULL : whole);
    symbol->needs_file = !scope_size;
}

/* The first `size` bytes of `scope` name the parent, as in "mesh::step::". Clang gives no name
 * to an inlined function, whose variables then go by their symbols. */
static void visit_children(struct search *search, Dwarf_Die *parent, size_t size, unsigned nesting)
{
    Dwarf_Die die;

    for (int end = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1; !end;
         end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        bool is_scope = tag == DW_TAG_subprogram || tag == DW_TAG_module;
        const char *name = is_scope ? name_of(&die) : NULL;
        size_t inner = size;

        if (name && strlen(name) + sizeof "::" <= SCOPE_SIZE - size)
            inner = (size_t)(stpcpy(stpcpy(search->scope + size, name), "::") - search->scope);
        if (tag == DW_TAG_common_block)
            visit_common(search, &die);
        else if (tag == DW_TAG_variable && (size || !nesting))
            visit_variable(search, &die, size);
        else if (is_scope || tag == DW_TAG_lexical_block)
            visit_children(search, &die, inner, nesting + 1);
    }
}

/* Its symbols tell all, and its units are by far the largest. */
static bool is_cplusplus(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool static_names_from_dwarf(Dwarf *dwarf, static_symbols_t *symbols)
{
    struct search search = {.has_failed = false};
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type;

    for (size_t i = 0; i < symbols->count; i++) {
        struct static_symbol *symbol = &symbols->items[i];

        if (static_name_is_partial(symbol->symbol))
            search.has_failed |= !table_put(
                &search.wanted, key_of(symbol->address, symbol->is_thread_local), symbol);
    }
    while (!search.has_failed && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split)) {
        Dwarf_Die *whole = type == DW_UT_skeleton && split.addr ? &split : &die;

        if (whole->addr && !is_cplusplus(whole))
            visit_children(&search, whole, 0, 0);
    }
    table_free(&search.wanted, NULL);
    return !search.has_failed;
}
