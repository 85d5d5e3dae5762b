/* Decodes strings, and the three kinds of line table. */
#include "config.h"

#include "preload/unwind/python_code.h"

#include "format/record.h"

#define END (-1)

static uintptr_t member(const struct python_reader *reader, uintptr_t object, unsigned offset)
{
    return python_word(reader, object + reader->python->layout->head_extra + offset);
}

static int32_t small_member(const struct python_reader *reader, uintptr_t object, unsigned offset)
{
    int32_t value;

    object += reader->python->layout->head_extra;
    return python_read(reader, object + offset, &value, sizeof value) ? value : 0;
}

static bool has_type_flag(const struct python_reader *reader, uintptr_t object, uintptr_t flag)
{
    uintptr_t type = object ? member(reader, object, PYTHON_OBJECT_TYPE) : 0;

    return type && member(reader, type, PYTHON_TYPE_FLAGS) & flag;
}

static bool refill(struct python_items *items)
{
    bool copies = items->reader->is_careful;
    size_t size = copies ? MIN(items->left, sizeof items->bytes) : items->left;

    if (!size || (copies && !python_read(items->reader, items->address, items->bytes, size)))
        return false;
    items->at = copies ? items->bytes : (const uint8_t *)items->address;
    items->end = items->at + size;
    items->address += size;
    items->left -= size;
    return true;
}

ALWAYS_INLINE int32_t next_byte(struct python_items *items)
{
    return likely(items->at != items->end) || refill(items) ? *items->at++ : END;
}

bool python_open_text(struct python_items *text, const struct python_reader *reader,
                      uintptr_t object)
{
    const struct python_layout *layout = reader->python->layout;

    if (!has_type_flag(reader, object, PYTHON_IS_TEXT))
        return false;
    uint32_t state =
        (uint32_t)small_member(reader, object, PYTHON_TEXT_STATE) >> layout->text.kind_shift;
    unsigned width = state & 7;
    bool is_compact = state & 8, is_ascii = state & 16;
    size_t length = MIN(member(reader, object, PYTHON_OBJECT_LENGTH), SITE_TEXT_MAX);
    uintptr_t data = !is_compact
                         ? member(reader, object, layout->text.compact_size)
                         : object + layout->head_extra +
                               (is_ascii ? layout->text.ascii_size : layout->text.compact_size);

    *text = (struct python_items){reader, data, length * width, .width = width};
    return data && (width == 1 || width == 2 || width == 4);
}

uint32_t python_next_character(struct python_items *text)
{
    uint32_t point = 0, bytes = 0;

    for (unsigned i = 0; i < text->width; i++) {
        int32_t byte = next_byte(text);

        if (byte == END)
            return 0;
        point |= (uint32_t)byte << 8 * i;
    }
    if (point < 0x80 || point - 0xdc80 < 0x80)
        return point ? point & 0xff : '?';
    unsigned more = 1 + (point >= 0x800) + (point >= 0x10000);
    for (unsigned i = 0; i < more; i++, point >>= 6)
        bytes = (bytes | 0x80 | (point & 0x3f)) << 8;
    return bytes | ((0xff80 >> more | point) & 0xff);
}

/* 3.9: pairs of steps, in bytes and in lines, that lead to the start of each line. */
static int32_t line_from_starts(struct python_items *table, int32_t line, uintptr_t offset)
{
    uintptr_t start = 0;

    for (int32_t step; (step = next_byte(table)) != END && (start += (uint32_t)step) <= offset;)
        line += (int8_t)next_byte(table);
    return line;
}

/* 3.10: pairs of a stretch's length and its step in lines. */
static int32_t line_from_stretches(struct python_items *table, int32_t line, uintptr_t offset)
{
    uintptr_t end = 0;

    for (int32_t length; (length = next_byte(table)) != END;) {
        int8_t step = (int8_t)next_byte(table);

        line += step == INT8_MIN ? 0 : step;
        if ((end += (uint32_t)length) > offset)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

static int32_t next_signed(struct python_items *table)
{
    uint32_t number = 0;

    for (int32_t shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
        byte = next_byte(table);
        number |= (uint32_t)(byte & 0x3f) << shift;
    }
    return number & 1 ? -(int32_t)(number >> 1) : (int32_t)(number >> 1);
}

/* Later: only an entry's first byte has its top bit set, with the entry's form and its length. */
static int32_t line_from_entries(struct python_items *table, int32_t first, uintptr_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };
    uint32_t line = (uint32_t)first;
    uintptr_t end = 0;

    for (int32_t byte; (byte = next_byte(table)) != END;) {
        int32_t form = byte >> 3 & 15;

        if (!(byte & 0x80))
            continue;
        if (form > SAME_LINE && form != NO_LINE)
            line += (uint32_t)(form < NO_COLUMNS ? form - SAME_LINE : next_signed(table));
        if ((end += 2 * (uintptr_t)((byte & 7) + 1)) > offset)
            return form == NO_LINE ? 0 : (int32_t)line;
    }
    return 0;
}

static uint32_t line_at(const struct python_reader *reader, uintptr_t code, intptr_t offset)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t bytes = member(reader, code, layout->code.lines);
    int32_t line = small_member(reader, code, layout->code.first_line);

    if (!has_type_flag(reader, bytes, PYTHON_IS_BYTES))
        return 0;
    struct python_items table = {reader, bytes + layout->head_extra + PYTHON_BYTES_DATA,
                                 member(reader, bytes, PYTHON_OBJECT_LENGTH), .width = 1};
    if (offset >= 0)
        line = (layout->minor == 9    ? line_from_starts
                : layout->minor == 10 ? line_from_stretches
                                      : line_from_entries)(&table, line, (uintptr_t)offset);
    return (uint32_t)MAX(line, 0);
}

/* Another thread may replace the array of copies at any time, so that is read through checks. */
static uintptr_t bytecode_of(const struct python_reader *reader, const struct python_frame *frame)
{
    const struct python_layout *layout = reader->python->layout;
    const struct python_reader careful = {reader->python, reader->checked, .is_careful = true};

    if (!frame->copy)
        return frame->code + layout->head_extra + layout->code.size;
    checked_read_restart(reader->checked);
    return python_word(&careful, member(reader, frame->code, layout->code.copies) +
                                     sizeof(uintptr_t) * (1 + frame->copy));
}

bool python_read_code(const struct python_reader *reader, const struct python_frame *frame,
                      struct python_code *code)
{
    const struct python_layout *layout = reader->python->layout;
    uintptr_t object = frame->code;
    intptr_t offset = (intptr_t)(int32_t)frame->instruction * (layout->minor == 10 ? 2 : 1);

    if (!object ||
        member(reader, object, PYTHON_OBJECT_TYPE) != (uintptr_t)reader->python->code_type)
        return false;
    if (layout->minor >= 11) {
        offset = (intptr_t)(frame->instruction - bytecode_of(reader, frame));
        if (offset / 2 < small_member(reader, object, layout->code.first_traceable) ||
            (uintptr_t)offset / 2 >= member(reader, object, PYTHON_OBJECT_LENGTH))
            return false;
    }
    *code = (struct python_code){member(reader, object, layout->code.file),
                                 member(reader, object, layout->code.name),
                                 line_at(reader, object, offset)};
    return true;
}
