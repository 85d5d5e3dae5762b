/* Unwinds the stack that a signal has interrupted.
 *
 * The first frame may stand anywhere, as in a prologue, so it takes the general step. Its callers
 * stand at calls, like those of any other stack. */
#include "config.h"

#include "preload/unwind/registers.h"
#include "preload/unwind/unwind.h"

/* False only if no call instruction can end at the address. */
static bool may_follow_call(struct checked_reader *reader, uintptr_t address)
{
#if CPU_X86_64
    uint8_t code[7];

    if (!checked_read(reader, address - sizeof code, code, sizeof code) || code[2] == 0xe8)
        return true;
    for (size_t i = 0; i + 1 < sizeof code; i++)
        if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
            return true;
    return false;
#else
    (void)reader, (void)address;
    return true;
#endif
}

void unwind_skip_diversions(struct checked_reader *reader, struct registers *registers)
{
    struct cfi_row row;

    checked_read_restart(reader);
    /* Each signal that was pending has put its handler on top of the last. */
    for (int signals = 0; signals < 8; signals++) {
        struct registers below = *registers;

        if (!cfi_find_row(reader, modules_find(below.pc), below.pc, true, &row) ||
            row.function != below.pc || registers_step(reader, &below) != STEP_TAKEN)
            return;
        if (signal_frame_row(reader, below.pc, &row) ? registers_step(reader, &below) != STEP_TAKEN
                                                     : may_follow_call(reader, below.pc))
            return;
        below.is_interrupted = true;
        *registers = below;
    }
}

static bool step_to_caller(struct checked_reader *reader, struct registers *registers,
                           struct caller *caller)
{
    uint8_t byte;

    checked_read_restart(reader);
    if (registers_step(reader, registers) != STEP_TAKEN || registers->is_interrupted)
        return false;
    caller->pc = registers->pc;
    /* A walk by rules takes the page below its first frame for readable. */
    return registers_get(registers, DWARF_FP, &caller->fp) &&
           registers_get(registers, DWARF_SP, &caller->sp) &&
           own_stack_has(reader->own, caller->sp - 1) &&
           checked_read(reader, caller->sp - 1, &byte, 1);
}

/* The first frame goes after those that the next walk may keep. */
bool unwind_list_interrupted(struct unwinder *unwinder, struct registers registers)
{
    struct frame first = {registers.values[DWARF_SP], .pc = registers.pc + 1};
    struct listing *listing = &unwinder->listing;
    struct caller caller;

    if (!step_to_caller(&unwinder->reader, &registers, &caller) ||
        !unwind_list_by_rules(unwinder, &caller) || listing->count == unwinder->room)
        return false;
    struct site *site = intern_site(&unwinder->intern, &unwinder->reader, first.pc);
    if (!site)
        return false;
    first.node = listed_marks(unwinder->frames[listing->count - 1].node, site, listing->count + 1);
    unwinder->frames[listing->count++] = first;
    listing->may_be_torn = true;
    return true;
}

uint32_t unwind_interrupted(struct unwinder *unwinder, struct registers registers)
{
    struct intern *intern = &unwinder->intern;
    uintptr_t address = registers.pc + 1;
    struct caller caller;

    if (!step_to_caller(&unwinder->reader, &registers, &caller))
        return UNWIND_UNUSUAL;
    /* Only a walk that is kept for the next leaves the number of its node. */
    uint32_t id = unwind_by_rules(unwinder, &caller);
    size_t count = unwinder->frame_count;
    if (!count || count >= runtime.options.depth ||
        intern_id(intern, unwinder->frames[count - 1].node) != id)
        return UNWIND_UNUSUAL;
    uint32_t node = unwinder->frames[count - 1].node;
    struct site *site = intern_site(intern, &unwinder->reader, address);
    if (!site || !(node = intern_node(intern, node, site)))
        return 0;
    return intern_id(intern, node);
}
