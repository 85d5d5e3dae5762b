/* Applies rows to registers, reading only through checks. */
#include "config.h"

#include "preload/unwind/registers.h"

#include "preload/unwind/expression.h"

static bool find_value(struct checked_reader *reader, const struct registers *registers,
                       const struct cfi_row *row, uintptr_t cfa, unsigned column, uintptr_t *value)
{
    struct cfi_place place = row->places[column];

    *value = cfa + (uintptr_t)(intptr_t)place.value;
    switch (place.how) {
    case CFI_SAME:
        return column < DWARF_REGISTERS && registers_get(registers, column, value);
    case CFI_IS_REGISTER:
        return registers_get(registers, (uint64_t)place.value, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        if (!expression_evaluate(reader, cfi_expression(reader, row, place), registers, &cfa,
                                 value))
            return false;
        break;
    case CFI_UNDEFINED:
        return false;
    }
    return place.how == CFI_IS_OFFSET || place.how == CFI_IS_EXPRESSION ||
           checked_read(reader, *value, value, sizeof *value);
}

static bool find_cfa(struct checked_reader *reader, const struct registers *registers,
                     const struct cfi_row *row, uintptr_t *cfa)
{
    if (row->cfa.how == CFI_IS_EXPRESSION)
        return expression_evaluate(reader, cfi_expression(reader, row, row->cfa), registers, NULL,
                                   cfa);
    if (row->cfa.how != CFI_IS_REGISTER || !registers_get(registers, row->cfa_register, cfa))
        return false;
    *cfa += (uintptr_t)(intptr_t)row->cfa_offset;
    return true;
}

static __attribute__((noinline)) bool apply_row(struct checked_reader *reader,
                                                struct registers *registers,
                                                const struct cfi_row *row, uintptr_t cfa)
{
    struct registers caller = {.callee = row->function, .is_interrupted = row->is_signal};

    /* Only a signal leaves the link register as it was. */
    if ((row->places[row->return_column].how == CFI_SAME && !registers->is_interrupted) ||
        !find_value(reader, registers, row, cfa, row->return_column, &caller.pc))
        return false;
    caller.pc = plain_return_address(caller.pc);
    for (unsigned i = 0; i < DWARF_REGISTERS; i++)
        if ((row->places[i].how != CFI_SAME || !(CALL_CLOBBERS >> i & 1)) &&
            find_value(reader, registers, row, cfa, i, &caller.values[i]))
            caller.known |= 1u << i;
    if (row->places[DWARF_SP].how == CFI_SAME) {
        caller.values[DWARF_SP] = cfa - CFA_ABOVE_SP;
        caller.known |= 1u << DWARF_SP;
    }
    *registers = caller;
    return caller.known >> DWARF_SP & 1;
}

enum step_result registers_step(struct checked_reader *reader, struct registers *registers)
{
    /* The call itself, since a call that never returns may be its function's last instruction. */
    uintptr_t pc = registers->pc - !registers->is_interrupted, cfa;
    uintptr_t sp = registers->values[DWARF_SP], least_sp = sp + !registers->is_interrupted;
    struct cfi_row row;

    if (!cfi_find_row(reader, modules_find(pc), pc, registers->is_interrupted, &row) &&
        !signal_frame_row(reader, registers->pc, &row))
        return registers_is_entry(registers->pc) ? STEP_AT_ROOT : STEP_FAILED;
    if (row.places[row.return_column].how == CFI_UNDEFINED)
        return STEP_AT_ROOT;
    if (!find_cfa(reader, registers, &row, &cfa) || !apply_row(reader, registers, &row, cfa))
        return STEP_FAILED;
    /* Callers lie further up, except that a handler may have a stack of its own. */
    if (row.is_signal ? registers->values[DWARF_SP] == sp
                      : registers->values[DWARF_SP] < least_sp || cfa % sizeof cfa)
        return STEP_FAILED;
    return registers->pc || row.is_signal ? STEP_TAKEN : STEP_AT_ROOT;
}

static __attribute__((noinline)) uintptr_t return_address(void)
{
    uintptr_t address = (uintptr_t)__builtin_return_address(0);

    __asm__ volatile("" : "+r"(address)); /* keeps the call where it is */
    return plain_return_address(address);
}

/* The compiler saves in this frame every register that calls preserve, and its row says where. */
__attribute__((noinline)) bool registers_here(struct checked_reader *reader,
                                              struct registers *registers)
{
    struct cfi_row row;

    __builtin_unwind_init();
    uintptr_t cfa = CALLER_FRAME(), pc = return_address() - 1;
    *registers = (struct registers){0};
    return cfi_find_row(reader, modules_find(pc), pc, false, &row) &&
           apply_row(reader, registers, &row, cfa);
}
