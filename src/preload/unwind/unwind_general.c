/* Unwinds any frame on any processor, by interpreting its call frame information each time. */
#include "config.h"

#include "preload/unwind/registers.h"
#include "preload/unwind/unwind.h"

#define MOST_OWN_FRAMES 32

/* Steps out of our own frames, which gives the registers that the caller had. */
static void find_caller(struct checked_reader *reader, const struct caller *caller,
                        struct registers *registers)
{
    uintptr_t pc = plain_return_address(caller->pc);

    if (registers_here(reader, registers))
        for (int i = 0; i < MOST_OWN_FRAMES && registers_step(reader, registers) == STEP_TAKEN; i++)
            if (registers->pc == pc)
                return;
    *registers = (struct registers){.pc = pc, .known = CAN_UNWIND_CACHED << DWARF_FP};
    registers->values[DWARF_FP] = caller->fp;
    registers->values[DWARF_SP] = caller->sp - CFA_ABOVE_SP;
    registers->known |= 1u << DWARF_SP;
}

uint32_t unwind_from(struct unwinder *unwinder, struct registers *registers)
{
    enum step_result result = STEP_TAKEN;
    size_t count = 0;

    while (result == STEP_TAKEN && (count < unwinder->room || unwind_grow(unwinder))) {
        /* Readers look up the byte before an address, which for a signal would be the wrong one. */
        uintptr_t address = registers->pc + registers->is_interrupted;

        if (!address)
            break;
        unwinder->addresses[count++] = address;
        result = registers_step(&unwinder->reader, registers);
    }

    uint32_t node = result == STEP_AT_ROOT ? STACK_NONE : STACK_CUT;
    while (count--) {
        uintptr_t address = unwinder->addresses[count];
        struct site *site = intern_known_site(&unwinder->intern, address);

        if ((!site && !(site = intern_add_site(&unwinder->intern, &unwinder->reader, address))) ||
            !(node = intern_node(&unwinder->intern, node, site)))
            return 0;
    }
    return intern_id(&unwinder->intern, node);
}

uint32_t unwind_general(struct unwinder *unwinder, const struct caller *caller)
{
    struct registers registers;

    checked_read_restart(&unwinder->reader);
    find_caller(&unwinder->reader, caller, &registers);
    return unwind_from(unwinder, &registers);
}
