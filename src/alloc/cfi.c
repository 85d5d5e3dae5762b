/* Finds a return address's FDE, and runs its program for the three columns that matter. */
#include "config.h"

#include "alloc/cfi.h"

#include "alloc/readable.h"

enum { ENCODING_UDATA4 = 0x03, ENCODING_PCREL = 0x10, ENCODING_TABLE = 0x3b };
enum { OP_DEREF = 0x06, OP_BREG_FP = 0x70 + DWARF_FP };

static uint64_t take_leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0, byte;

    do {
        byte = *(*at)++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static int64_t take_unsigned(const uint8_t **at)
{
    return (int64_t)take_leb(at, false);
}

static int64_t take_signed(const uint8_t **at)
{
    return (int64_t)take_leb(at, true);
}

static uint64_t take_fixed(const uint8_t **at, unsigned size)
{
    uint64_t value = 0;

    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static uint64_t take_pointer(const uint8_t **at, unsigned encoding)
{
    uint64_t base = (encoding & 0x70) == ENCODING_PCREL ? (uintptr_t)*at : 0;
    unsigned form = encoding & 7, size = form == 2 ? 2 : form == 3 ? 4 : 8;
    bool is_signed = encoding & 8;

    if (form == 1)
        return base + take_leb(at, is_signed);
    uint64_t value = take_fixed(at, size);
    if (is_signed && size < 8 && value >> (8 * size - 1))
        value |= ~low_bytes_mask(size);
    return base + value;
}

enum saved { SAME, AT_OFFSET, UNDEFINED, AT_FP, ELSEWHERE };

struct place {
    int32_t offset;
    enum saved how;
};

struct row {
    int32_t cfa_offset;
    int16_t cfa_register; /* or one of the two below */
    struct place fp, pc;
    bool moves_sp;
};
enum { CFA_THROUGH_FP = -1, CFA_EXPRESSION = -2 };

struct machine {
    uintptr_t location, target;
    int64_t code_factor, data_factor;
    unsigned encoding, depth;
    bool has_failed, is_invalid, is_signal; /* each of the last two comes with the first */
    struct row row, initial, remembered[4];
};

static void set_place(struct machine *machine, int64_t column, enum saved how, int64_t offset)
{
    struct place place = {(int32_t)offset, offset == (int32_t)offset ? how : ELSEWHERE};

    if (column == DWARF_FP)
        machine->row.fp = place;
    else if (column == DWARF_RETURN)
        machine->row.pc = place;
    else if (column == DWARF_SP)
        machine->row.moves_sp = how != SAME;
}

static void restore_place(struct machine *machine, int64_t column)
{
    struct place place = column == DWARF_FP       ? machine->initial.fp
                         : column == DWARF_RETURN ? machine->initial.pc
                                                  : (struct place){0};

    set_place(machine, column, place.how, place.offset);
}

static void set_cfa(struct machine *machine, int64_t number, int64_t offset)
{
    machine->row.cfa_register = (int16_t)number;
    machine->row.cfa_offset = (int32_t)offset;
    machine->has_failed |= offset != (int32_t)offset;
}

/* Compilers use two expressions for a realigned stack: fp + n, and what is stored there. */
static bool take_expression(const uint8_t **at, bool dereferenced, int64_t *offset)
{
    int64_t size = take_unsigned(at);
    const uint8_t *code = *at;

    *at += size;
    *offset = 0;
    if (size < 2 || *code++ != OP_BREG_FP)
        return false;
    *offset = take_signed(&code);
    return dereferenced ? code + 1 == *at && *code == OP_DEREF : code == *at;
}

static void run_column_instruction(struct machine *machine, unsigned code, const uint8_t **at)
{
    int64_t column = take_unsigned(at), offset;

    switch (code) {
    case 0x05: /* offset_extended */
    case 0x11: /* offset_extended_sf */
        set_place(machine, column, AT_OFFSET,
                  (int64_t)take_leb(at, code == 0x11) * machine->data_factor);
        break;
    case 0x06: /* restore_extended */
        restore_place(machine, column);
        break;
    case 0x07: /* undefined */
    case 0x08: /* same_value */
        set_place(machine, column, code == 0x07 ? UNDEFINED : SAME, 0);
        break;
    case 0x10: /* expression */
    case 0x16: /* val_expression */
        set_place(
            machine, column,
            take_expression(at, false, &offset) && !offset && code == 0x10 ? AT_FP : ELSEWHERE, 0);
        break;
    default: /* register, val_offset, val_offset_sf, GNU_negative_offset_extended */
        take_unsigned(at);
        set_place(machine, column, ELSEWHERE, 0);
    }
}

static void run_cfa_instruction(struct machine *machine, unsigned code, const uint8_t **at)
{
    int64_t number = machine->row.cfa_register, offset = machine->row.cfa_offset;

    if (code == 0x0f) /* def_cfa_expression */
        number = take_expression(at, true, &offset) ? CFA_THROUGH_FP : CFA_EXPRESSION;
    if (code == 0x0c || code == 0x0d || code == 0x12) /* def_cfa, def_cfa_register, def_cfa_sf */
        number = take_unsigned(at);
    if (code == 0x0c || code == 0x0e) /* def_cfa, def_cfa_offset */
        offset = take_unsigned(at);
    if (code == 0x12 || code == 0x13) /* def_cfa_sf, def_cfa_offset_sf */
        offset = take_signed(at) * machine->data_factor;
    set_cfa(machine, number, offset);
}

static void run(struct machine *machine, const uint8_t *at, const uint8_t *end)
{
    const uint64_t on_columns = 1 << 0x05 | 1 << 0x06 | 1 << 0x07 | 1 << 0x08 | 1 << 0x09 |
                                1 << 0x10 | 1 << 0x11 | 1 << 0x14 | 1 << 0x15 | 1 << 0x16 |
                                (uint64_t)1 << 0x2f;
    const uint64_t on_cfa = 1 << 0x0c | 1 << 0x0d | 1 << 0x0e | 1 << 0x0f | 1 << 0x12 | 1 << 0x13;

    while (at < end && machine->location <= machine->target && !machine->has_failed) {
        unsigned code = *at++, low = code & 0x3f;

        if (code >> 6 == 1) /* advance_loc */
            machine->location += low * (uintptr_t)machine->code_factor;
        else if (code >> 6 == 2) /* offset */
            set_place(machine, low, AT_OFFSET, take_unsigned(&at) * machine->data_factor);
        else if (code >> 6 == 3) /* restore */
            restore_place(machine, low);
        else if (on_cfa >> code & 1)
            run_cfa_instruction(machine, code, &at);
        else if (on_columns >> code & 1)
            run_column_instruction(machine, code, &at);
        else if (code == 0x01) /* set_loc */
            machine->location = (uintptr_t)take_pointer(&at, machine->encoding);
        else if (code >= 0x02 && code <= 0x04) /* advance_loc1, 2 and 4 */
            machine->location +=
                (uintptr_t)(take_fixed(&at, 1u << (code - 2)) * (uint64_t)machine->code_factor);
        else if (code == 0x0a &&
                 machine->depth < COUNT_OF(machine->remembered)) /* remember_state */
            machine->remembered[machine->depth++] = machine->row;
        else if (code == 0x0b && machine->depth) /* restore_state */
            machine->row = machine->remembered[--machine->depth];
        else if (code == 0x2e) /* GNU_args_size */
            take_unsigned(&at);
        else if (code == 0x2d && HAS_LINK_REGISTER) /* negate_ra_state: signatures are removed */
            continue;
        else if (code == 0x0a)
            machine->has_failed = true;
        else if (code != 0x00) /* nop */
            machine->has_failed = machine->is_invalid = true;
    }
}

/* Runs the CIE. Returns whether its FDEs have augmentation data. */
static bool run_common(struct machine *machine, const uint8_t *entry)
{
    const uint8_t *end = entry + 4 + load_host32(entry), *at = entry + 9;
    const char *letters = (const char *)at;

    at += strlen(letters) + 1;
    machine->code_factor = take_unsigned(&at);
    machine->data_factor = take_signed(&at);
    machine->has_failed = load_host32(entry) == UINT32_MAX || entry[8] > 3 ||
                          *at++ != DWARF_RETURN || (*letters && *letters != 'z');
    if (*letters == 'z') {
        int64_t size = take_unsigned(&at);
        const uint8_t *data = at;

        at += size;
        for (const char *letter = letters + 1; *letter && !machine->has_failed; letter++) {
            /* The key that signs return addresses, and tagged stacks: neither has data. */
            if (HAS_LINK_REGISTER && (*letter == 'B' || *letter == 'G'))
                continue;
            unsigned encoding = *data++;

            if (*letter == 'R')
                machine->encoding = encoding;
            else if (*letter == 'P')
                take_pointer(&data, encoding);
            else
                machine->has_failed = *letter != 'L';
            machine->is_signal = *letter == 'S';
        }
    }
    run(machine, at, end);
    machine->initial = machine->row;
    return *letters == 'z';
}

static struct rule rule_of(const struct row *row)
{
    struct rule rule = {.offset = row->cfa_offset, .kind = RULE_UNUSUAL};

    if (row->pc.how == UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    if (HAS_LINK_REGISTER && row->pc.how == SAME)
        rule.base = BASE_LEAF;
    if (row->pc.how != AT_OFFSET || row->moves_sp || !rule_set_pc_offset(&rule, row->pc.offset))
        return rule;
    if (row->cfa_register == CFA_THROUGH_FP && row->fp.how == AT_FP)
        rule.kind = RULE_ALIGNED;
    if (row->fp.how == AT_OFFSET && row->fp.offset < 0 &&
        row->fp.offset == (rule_offset_t)row->fp.offset)
        rule.fp_offset = (rule_offset_t)row->fp.offset;
    if ((row->cfa_register == DWARF_SP || row->cfa_register == DWARF_FP) &&
        (row->fp.how == SAME || rule.fp_offset))
        rule.kind = row->cfa_register == DWARF_SP ? RULE_SP : RULE_FP;
    else if (row->cfa_register >= 0 && row->cfa_register < DWARF_RETURN)
        rule.base = (uint8_t)(BASE_REGISTER + row->cfa_register);
    return rule;
}

static struct rule rule_after_failure(const struct machine *machine)
{
    return (struct rule){.kind = machine->is_invalid ? RULE_INVALID : RULE_UNUSUAL,
                         .base = machine->is_signal ? BASE_SIGNAL : BASE_UNKNOWN};
}

/* The table is sorted pairs of offsets from its head: a function's start, and its FDE. */
static const uint8_t *find_entry(const uint8_t *table, const uint8_t *pairs, size_t count,
                                 uintptr_t target)
{
    size_t low = 0;

    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if ((uintptr_t)(table + (int32_t)load_host32(pairs + 8 * middle)) <= target)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table + (int32_t)load_host32(pairs + 8 * low - 4) : NULL;
}

static struct rule rule_from_table(const uint8_t *table, uintptr_t return_address)
{
    const struct rule none = {.kind = RULE_NONE}, unusual = {.kind = RULE_UNUSUAL};
    /* The call itself, since a call that never returns may be its function's last instruction. */
    struct machine machine = {.target = return_address - 1};

    if (!table)
        return none;
    if (table[0] != 1 || table[2] != ENCODING_UDATA4 || table[3] != ENCODING_TABLE)
        return unusual;
    const uint8_t *at = table + 4;
    take_pointer(&at, table[1]);
    const uint8_t *entry = find_entry(table, at + 4, load_host32(at), machine.target);
    if (!entry)
        return none;
    if (load_host32(entry) == UINT32_MAX)
        return unusual;

    bool has_data = run_common(&machine, entry + 4 - load_host32(entry + 4));
    if (machine.has_failed)
        return rule_after_failure(&machine);
    at = entry + 8;
    machine.location = (uintptr_t)take_pointer(&at, machine.encoding);
    if (machine.target - machine.location >= take_pointer(&at, machine.encoding & 0x0f))
        return none;
    if (has_data) {
        int64_t size = take_unsigned(&at);

        at += size;
    }
    run(&machine, at, entry + 4 + load_host32(entry));
    return machine.has_failed ? rule_after_failure(&machine) : rule_of(&machine.row);
}

struct rule cfi_rule(const uint8_t *table, uintptr_t return_address)
{
    struct rule rule = rule_from_table(table, return_address);

    if (SIGNAL_RETURN_CODE != 0 && rule.kind == RULE_NONE && code_is_readable(return_address) &&
        load_host64((const void *)return_address) == SIGNAL_RETURN_CODE)
        return (struct rule){.kind = RULE_UNUSUAL, .base = BASE_SIGNAL};
    return rule;
}
