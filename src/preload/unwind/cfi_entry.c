/* Reads the heads of the CIEs and FDEs in .eh_frame and .debug_frame. */
#include "config.h"

#include "preload/unwind/cfi.h"

#define LARGEST_ENTRY (4 << 20)

static struct dwarf_cursor open_bytes(struct checked_reader *reader, struct range within,
                                      uintptr_t address, uint64_t size)
{
    if (!range_has(within, address) || size > within.size - (address - within.start) ||
        size > LARGEST_ENTRY || !checked_module_bytes(reader, address, (size_t)size))
        return (struct dwarf_cursor){.has_failed = true};
    return (struct dwarf_cursor){(const uint8_t *)address, (const uint8_t *)address + size, false};
}

/* Gives what follows an entry's id. `common` becomes its CIE's address, or 0 if it is a CIE. */
static struct dwarf_cursor open_entry(struct checked_reader *reader,
                                      const struct cfi_section *section, uintptr_t address,
                                      uintptr_t *common)
{
    struct dwarf_cursor cursor = open_bytes(reader, section->range, address, 4);
    uint64_t size = dwarf_fixed(&cursor, 4, false);
    bool is_long = size == UINT32_MAX;

    if (is_long) {
        cursor = open_bytes(reader, section->range, address + 4, 8);
        size = dwarf_fixed(&cursor, 8, false);
    }
    address += is_long ? 12 : 4;
    cursor = open_bytes(reader, section->range, address, size);

    uint64_t id = dwarf_fixed(&cursor, is_long && section->is_debug ? 8 : 4, section->is_debug);
    if (section->is_debug)
        *common = id == UINT64_MAX ? 0 : section->range.start + (uintptr_t)id;
    else
        *common = id ? address - (uintptr_t)id : 0;
    return cursor;
}

/* What comes after a letter that we do not know cannot be found, and is not needed to unwind. */
static bool read_augmentation(const char *letters, struct dwarf_cursor data,
                              struct cfi_entry *entry)
{
    /* B and G, the key that signs return addresses and tagged stacks, have no data. */
    for (; *letters && strchr("RPLSBG", *letters); letters++) {
        if (*letters == 'R')
            entry->encoding = (uint8_t)dwarf_byte(&data);
        else if (*letters == 'P')
            dwarf_pointer(&data, dwarf_byte(&data));
        else if (*letters == 'L')
            dwarf_byte(&data);
        entry->is_signal |= *letters == 'S';
    }
    return !data.has_failed && (entry->encoding & ~ENCODING_FORM & ~ENCODING_PCREL) == 0;
}

static bool read_common(struct dwarf_cursor cursor, struct cfi_entry *entry, bool *has_data)
{
    unsigned version = dwarf_byte(&cursor);
    const char *letters = (const char *)cursor.at;

    while (dwarf_byte(&cursor))
        continue;
    if (cursor.has_failed || (version != 1 && version != 3 && version != 4))
        return false;
    /* The sizes of addresses and of segment selectors. */
    if (version == 4 && (dwarf_byte(&cursor) != sizeof(void *) || dwarf_byte(&cursor)))
        return false;
    entry->code_factor = dwarf_leb(&cursor, false);
    entry->data_factor = dwarf_leb(&cursor, true);
    entry->return_register = version == 1 ? dwarf_byte(&cursor) : dwarf_leb(&cursor, false);
    *has_data = *letters == 'z';
    if (*has_data) {
        if (!read_augmentation(letters + 1, dwarf_block(&cursor), entry))
            return false;
    } else if (letters[strspn(letters, "SBG")]) {
        return false;
    } else {
        entry->is_signal = strchr(letters, 'S');
    }
    entry->common_program = cursor;
    return !cursor.has_failed;
}

bool cfi_read_entry(struct checked_reader *reader, const struct cfi_section *section,
                    uintptr_t address, struct cfi_entry *entry, uintptr_t *next)
{
    uintptr_t common;
    struct dwarf_cursor cursor = open_entry(reader, section, address, &common);
    bool has_data;

    *next = (uintptr_t)cursor.end;
    *entry = (struct cfi_entry){.address = address, .bias = section->bias};
    if (cursor.has_failed || !common)
        return false;
    struct dwarf_cursor of_common = open_entry(reader, section, common, &common);
    if (common || !read_common(of_common, entry, &has_data))
        return false;
    entry->code.start = dwarf_pointer(&cursor, entry->encoding) + entry->bias;
    entry->code.size = dwarf_pointer(&cursor, entry->encoding & ENCODING_FORM);
    if (has_data)
        dwarf_block(&cursor);
    entry->program = cursor;
    return !cursor.has_failed;
}

struct dwarf_cursor cfi_expression(struct checked_reader *reader, const struct cfi_row *row,
                                   struct cfi_place place)
{
    const struct range anywhere = {0, UINTPTR_MAX};
    uintptr_t address = row->entry + (uintptr_t)(intptr_t)place.value;
    /* cfi_run has found the length to end within its entry. */
    struct dwarf_cursor length = {(const uint8_t *)address, (const uint8_t *)address + 10, false};
    uint64_t size = dwarf_leb(&length, false);

    return open_bytes(reader, anywhere, (uintptr_t)length.at, size);
}
