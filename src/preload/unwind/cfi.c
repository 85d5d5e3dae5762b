/* Runs the program of a CIE and an FDE, to get the row of one instruction. */
#include "config.h"

#include "preload/unwind/cfi.h"

/* The DW_CFA instructions. The last three have an operand in their low 6 bits. */
enum {
    NOP = 0x00,
    SET_LOC = 0x01,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    AARCH64_NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0
};

#define MOST_OPEN_STATES 64

struct machine {
    const struct cfi_entry *entry;
    struct dwarf_cursor code;
    uintptr_t location;
    struct cfi_row *row;
    struct cfi_place initial[CFI_COLUMNS];
};

/* CFI_COLUMNS for a register that unwinding does not follow. */
static unsigned column_of(const struct cfi_entry *entry, uint64_t number)
{
    return number < DWARF_REGISTERS           ? (unsigned)number
           : number == entry->return_register ? DWARF_REGISTERS
                                              : CFI_COLUMNS;
}

static struct cfi_place make_place(struct machine *machine, enum cfi_how how, uint64_t value)
{
    machine->code.has_failed |= (int64_t)value != (int32_t)value;
    return (struct cfi_place){(int32_t)value, (uint8_t)how};
}

static struct cfi_place take_offset(struct machine *machine, enum cfi_how how, bool is_signed)
{
    return make_place(machine, how,
                      dwarf_leb(&machine->code, is_signed) * machine->entry->data_factor);
}

static struct cfi_place take_expression(struct machine *machine, enum cfi_how how)
{
    intptr_t offset = (intptr_t)((uintptr_t)machine->code.at - machine->entry->address);

    dwarf_block(&machine->code);
    return make_place(machine, how, (uint64_t)offset);
}

static struct cfi_place take_place(struct machine *machine, unsigned code, unsigned column)
{
    switch (code) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return take_offset(machine, CFI_AT_OFFSET, code == OFFSET_EXTENDED_SF);
    case GNU_NEGATIVE_OFFSET_EXTENDED:
        return make_place(machine, CFI_AT_OFFSET,
                          -dwarf_leb(&machine->code, false) * machine->entry->data_factor);
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return take_offset(machine, CFI_IS_OFFSET, code == VAL_OFFSET_SF);
    case RESTORE_EXTENDED:
        return machine->initial[column % CFI_COLUMNS];
    case UNDEFINED:
    case SAME_VALUE:
        return make_place(machine, code == UNDEFINED ? CFI_UNDEFINED : CFI_SAME, 0);
    case REGISTER:
        return make_place(machine, CFI_IS_REGISTER, dwarf_leb(&machine->code, false));
    case EXPRESSION:
    case VAL_EXPRESSION:
        return take_expression(machine, code == EXPRESSION ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION);
    default:
        machine->code.has_failed = true;
        return (struct cfi_place){0};
    }
}

static void set_column(struct machine *machine, unsigned code, uint64_t number)
{
    unsigned column = column_of(machine->entry, number);
    struct cfi_place place = take_place(machine, code, column);

    if (column < CFI_COLUMNS)
        machine->row->places[column] = place;
}

static void set_cfa(struct machine *machine, unsigned code)
{
    struct cfi_row *row = machine->row;

    if (code == DEF_CFA || code == DEF_CFA_SF || code == DEF_CFA_REGISTER) {
        row->cfa_register = (uint8_t)column_of(machine->entry, dwarf_leb(&machine->code, false));
        row->cfa.how = CFI_IS_REGISTER;
    }
    if (code == DEF_CFA || code == DEF_CFA_OFFSET)
        row->cfa_offset = make_place(machine, CFI_SAME, dwarf_leb(&machine->code, false)).value;
    if (code == DEF_CFA_SF || code == DEF_CFA_OFFSET_SF)
        row->cfa_offset = take_offset(machine, CFI_SAME, true).value;
    if (code == DEF_CFA_EXPRESSION)
        row->cfa = take_expression(machine, CFI_IS_EXPRESSION);
}

static void advance(struct machine *machine, uint64_t units)
{
    machine->location += (uintptr_t)(units * machine->entry->code_factor);
}

static void run_instruction(struct machine *machine, unsigned code)
{
    switch (code >= ADVANCE_LOC ? code & 0xc0 : code) {
    case ADVANCE_LOC:
        advance(machine, code & 0x3f);
        break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        advance(machine, dwarf_fixed(&machine->code, 1u << (code - ADVANCE_LOC1), false));
        break;
    case SET_LOC:
        machine->location =
            dwarf_pointer(&machine->code, machine->entry->encoding) + machine->entry->bias;
        break;
    case OFFSET:
    case RESTORE:
        set_column(machine, code < RESTORE ? OFFSET_EXTENDED : RESTORE_EXTENDED, code & 0x3f);
        break;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF:
    case DEF_CFA_EXPRESSION:
        set_cfa(machine, code);
        break;
    case GNU_ARGS_SIZE:
        dwarf_leb(&machine->code, false);
        break;
    case AARCH64_NEGATE_RA_STATE: /* every return address has its signature removed */
    case AARCH64_NEGATE_RA_STATE_WITH_PC:
        machine->code.has_failed |= !CPU_AARCH64;
        break;
    case NOP:
        break;
    default:
        set_column(machine, code, dwarf_leb(&machine->code, false));
    }
}

/* Keeps only the outermost remembered row, to spare the caller's stack. If `pc` comes before that
 * is restored, and an inner one was, the run goes back to just after it, as if it were not there.
 */
static bool run(struct machine *machine, struct dwarf_cursor program, uintptr_t pc)
{
    struct cfi_row remembered = *machine->row;
    uintptr_t remembered_location = 0;

    for (unsigned round = 0; round < MOST_OPEN_STATES; round++) {
        struct dwarf_cursor *code = &machine->code;
        bool has_skipped = false;
        size_t depth = 0;

        for (*code = program; code->at < code->end && machine->location <= pc;) {
            unsigned instruction = dwarf_byte(code);

            if (instruction == REMEMBER_STATE) {
                if (depth++)
                    continue;
                remembered = *machine->row;
                remembered_location = machine->location;
                program = *code;
            } else if (instruction == RESTORE_STATE) {
                if (!depth)
                    return false;
                if (!(has_skipped = --depth))
                    *machine->row = remembered;
            } else {
                run_instruction(machine, instruction);
            }
            if (code->has_failed)
                return false;
        }
        if (!has_skipped)
            return true;
        *machine->row = remembered;
        machine->location = remembered_location;
    }
    return false;
}

bool cfi_run(const struct cfi_entry *entry, uintptr_t pc, struct cfi_row *row)
{
    struct machine machine = {.entry = entry, .location = entry->code.start, .row = row};

    *row = (struct cfi_row){.function = entry->code.start,
                            .entry = entry->address,
                            .return_column = (uint8_t)column_of(entry, entry->return_register),
                            .is_signal = entry->is_signal};
    if (!run(&machine, entry->common_program, pc))
        return false;
    memcpy(machine.initial, row->places, sizeof machine.initial);
    return run(&machine, entry->program, pc);
}
