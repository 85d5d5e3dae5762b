/* Reads and indexes a symbol table. No byte of it is trusted. */
#include "config.h"

#include "preload/functions/symbol_table.h"

#include "preload/unwind/elf_file.h"

static bool read_sections(struct symbol_table *table, const struct elf_file *file,
                          const char *symbols, const char *names)
{
    if (!file || !(table->symbols = elf_file_load(file, symbols)).size)
        return false;
    if ((table->names = elf_file_load(file, names)).size)
        ((char *)table->names.start)[table->names.size - 1] = '\0';
    return true;
}

static uint32_t *slot_at(const struct symbol_table *table, uint64_t offset, size_t position)
{
    size_t first = (size_t)(offset * 0x9e3779b97f4a7c15u >> 32);

    return (uint32_t *)table->slots.start + (first + position) % (table->slots.size / 4);
}

/* An undefined function has an address if a program lends it that of its PLT entry. */
static void build_index(struct symbol_table *table)
{
    const ElfW(Sym) *symbols = (const void *)table->symbols.start;
    size_t count = table->symbols.size / sizeof *symbols, size = 2 * count * sizeof(uint32_t);

    if (!count || !(table->slots.start = (uintptr_t)runtime_pages(size)))
        return;
    table->slots.size = size;
    for (uint32_t i = 1; i < count; i++) {
        size_t position = 0;

        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC || !symbols[i].st_value ||
            symbols[i].st_name >= table->names.size)
            continue;
        while (*slot_at(table, symbols[i].st_value, position))
            position++;
        *slot_at(table, symbols[i].st_value, position) = i;
    }
}

void symbol_table_load(struct symbol_table *table, const struct module *module)
{
    struct checked_reader *reader = runtime_pages(sizeof *reader);
    struct elf_file *file = reader ? elf_file_open(reader, module) : NULL, *debug = NULL;
    struct symbol_table loaded = {.is_loaded = true};

    if (!read_sections(&loaded, file, ".symtab", ".strtab") &&
        !read_sections(&loaded, debug = file ? elf_file_open_debug(file) : NULL, ".symtab",
                       ".strtab")) {
        loaded.is_stripped = true;
        read_sections(&loaded, file, ".dynsym", ".dynstr");
    }
    build_index(&loaded);
    *table = loaded;
    if (debug)
        elf_file_close(debug);
    if (file)
        elf_file_close(file);
    runtime_free_pages(reader, sizeof *reader);
}

void symbol_table_free(struct symbol_table *table)
{
    elf_file_unload(table->symbols);
    elf_file_unload(table->names);
    elf_file_unload(table->slots);
}

const char *symbol_table_next(const struct symbol_table *table, uintptr_t offset, size_t *position)
{
    const ElfW(Sym) *symbols = (const void *)table->symbols.start;

    for (uint32_t number; table->slots.size && (number = *slot_at(table, offset, (*position)++));)
        if (symbols[number].st_value == offset)
            return (const char *)table->names.start + symbols[number].st_name;
    return NULL;
}
