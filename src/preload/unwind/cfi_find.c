/* Finds an instruction's row: through .eh_frame_hdr, and failing that in the module's files. */
#include "config.h"

#include "preload/unwind/cfi.h"
#include "preload/unwind/file_frames.h"
#include "preload/unwind/prologue.h"

/* Sorted pairs of offsets from the head of .eh_frame_hdr: a function's start, and its FDE. */
struct table {
    uintptr_t head, pairs;
    size_t count;
    unsigned size; /* of an offset */
};

static bool open_table(struct checked_reader *reader, const struct module *module,
                       struct table *table)
{
    const size_t longest_head = 20;
    uintptr_t head = (uintptr_t)module->unwind_table,
              end = module->range.start + module->range.size;

    if (!range_has(module->range, head) ||
        !checked_module_bytes(reader, head, MIN(longest_head, end - head)))
        return false;
    struct dwarf_cursor cursor = {module->unwind_table,
                                  module->unwind_table + MIN(longest_head, end - head), false};
    unsigned version = dwarf_byte(&cursor), of_section = dwarf_byte(&cursor);
    unsigned of_count = dwarf_byte(&cursor), of_pairs = dwarf_byte(&cursor);

    dwarf_pointer(&cursor, of_section);
    table->count = dwarf_pointer(&cursor, of_count);
    table->head = head;
    table->pairs = (uintptr_t)cursor.at;
    table->size = dwarf_pointer_size(of_pairs);
    return !cursor.has_failed && version == 1 && table->size && table->count &&
           (of_pairs & ~7u) == (ENCODING_DATAREL | ENCODING_SIGNED) &&
           table->count <= (end - table->pairs) / table->size / 2;
}

/* 0 if it cannot be read. `page` is the last that has been found readable. */
ALWAYS_INLINE uintptr_t table_item(struct checked_reader *reader, const struct table *table,
                                   size_t index, uintptr_t *page)
{
    uintptr_t address = table->pairs + index * table->size;
    const uint8_t *at = (const uint8_t *)address;

    if ((address >> PAGE_BITS != *page || (address + table->size - 1) >> PAGE_BITS != *page) &&
        !checked_module_bytes(reader, address, table->size))
        return 0;
    *page = address >> PAGE_BITS;
    if (likely(table->size == 4))
        return table->head + (uintptr_t)(int32_t)load_host32(at);
    return table->head + (uintptr_t)dwarf_fixed(&(struct dwarf_cursor){at, at + table->size, false},
                                                table->size, true);
}

static uintptr_t search_table(struct checked_reader *reader, const struct table *table,
                              uintptr_t pc)
{
    uintptr_t page = UINTPTR_MAX;
    size_t low = 0;

    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (table_item(reader, table, 2 * middle, &page) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table_item(reader, table, 2 * low - 1, &page) : 0;
}

static bool covers(struct checked_reader *reader, const struct cfi_section *section,
                   uintptr_t address, uintptr_t pc, struct cfi_entry *entry)
{
    uintptr_t next;

    return address && cfi_read_entry(reader, section, address, entry, &next) &&
           range_has(entry->code, pc);
}

bool cfi_find_row(struct checked_reader *reader, const struct module *module, uintptr_t pc,
                  bool is_interrupted, struct cfi_row *row)
{
    struct cfi_entry entry;
    struct table table;

    if (!module)
        return false;
    bool has_table = open_table(reader, module, &table);
    if (has_table && covers(reader, &(struct cfi_section){.range = module->range},
                            search_table(reader, &table, pc), pc, &entry))
        return cfi_run(&entry, pc, row);

    if (is_interrupted && stub_row(reader, pc, row))
        return true;
    /* Every process meets the loader's entry point, which must not cost it the reading of files. */
    const struct file_frames *file = range_has(runtime.loader, pc) && has_table
                                         ? NULL
                                         : file_frames_of(reader, module, has_table);
    if (!file)
        return false;
    for (size_t i = 0; i < COUNT_OF(file->sections); i++)
        if (covers(reader, &file->sections[i], code_index_find(&file->entries[i], pc), pc, &entry))
            return cfi_run(&entry, pc, row);
    /* An interrupted function may be giving up its frame. */
    return !is_interrupted && prologue_row(reader, code_index_find(&file->functions, pc), pc, row);
}
