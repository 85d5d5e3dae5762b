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
        struct site *site = intern_site(&unwinder->intern, &unwinder->reader, address);

        if (!site || !(node = intern_node(&unwinder->intern, node, site)))
            return 0;
    }
    return intern_id(&unwinder->intern, node);
}

/* Frames come from the innermost, and growing keeps none. Gives 0 to have the walk done again. */
static size_t take_steps(struct unwinder *unwinder, struct registers registers, uint32_t *root)
{
    enum step_result result = STEP_TAKEN;
    size_t count = 0;

    for (; result == STEP_TAKEN && (registers.pc || !count); count++) {
        if (count == unwinder->room) {
            if (unwind_grow(unwinder))
                return 0;
            break;
        }
        unwinder->addresses[count] = registers.pc + registers.is_interrupted;
        unwinder->steps[count].sp = registers.values[DWARF_SP];
        result = registers_step(&unwinder->reader, &registers);
    }
    *root = result == STEP_AT_ROOT ? STACK_NONE : STACK_CUT;
    return count;
}

bool unwind_list_from(struct unwinder *unwinder, struct registers *registers)
{
    struct listing listing = {.may_be_torn = true};

    unwinder->frame_count = 0;
    while (!(listing.count = take_steps(unwinder, *registers, &listing.root)))
        continue;
    for (size_t i = 0; i < listing.count; i++) {
        size_t from = listing.count - 1 - i;
        uintptr_t address = MAX(unwinder->addresses[from], 1);
        struct site *site = intern_site(&unwinder->intern, &unwinder->reader, address);
        struct frame *frame = &unwinder->frames[i];

        if (!site)
            return false;
        *frame = (struct frame){unwinder->steps[from].sp, address,
                                .node = listed_marks(frame[-1].node, site, i + 1)};
    }
    listing.frames = unwinder->frames;
    unwinder->listing = listing;
    return true;
}

bool unwind_list_general(struct unwinder *unwinder, const struct caller *caller)
{
    struct registers registers;

    checked_read_restart(&unwinder->reader);
    find_caller(&unwinder->reader, caller, &registers);
    return unwind_list_from(unwinder, &registers);
}

uint32_t unwind_general(struct unwinder *unwinder, const struct caller *caller)
{
    struct registers registers;

    checked_read_restart(&unwinder->reader);
    find_caller(&unwinder->reader, caller, &registers);
    return unwind_from(unwinder, &registers);
}
