/* Unwinds the stack that a signal has interrupted.
 *
 * The first frame may stand anywhere, as in a prologue, so it takes the general step. Its callers
 * stand at calls, like those of any other stack. */
#include "config.h"

#include "preload/unwind/registers.h"
#include "preload/unwind/unwind.h"

uint32_t unwind_interrupted(struct unwinder *unwinder, struct registers registers)
{
    struct intern *intern = &unwinder->intern;
    uintptr_t address = registers.pc + 1;
    struct caller caller;
    uint8_t byte;

    checked_read_restart(&unwinder->reader);
    /* A walk by rules takes the page below its first frame for readable. */
    if (registers_step(&unwinder->reader, &registers) != STEP_TAKEN || registers.is_interrupted ||
        !registers_get(&registers, DWARF_FP, &caller.fp) ||
        !registers_get(&registers, DWARF_SP, &caller.sp) ||
        !own_stack_has(unwinder->reader.own, caller.sp - 1) ||
        !checked_read(&unwinder->reader, caller.sp - 1, &byte, 1))
        return UNWIND_UNUSUAL;
    caller.pc = registers.pc;

    /* Only a walk that is kept for the next leaves the number of its node. */
    uint32_t id = unwind_by_rules(unwinder, &caller);
    size_t count = unwinder->frame_count;
    if (!count || count >= runtime.options.depth ||
        intern_id(intern, unwinder->frames[count - 1].node) != id)
        return UNWIND_UNUSUAL;
    uint32_t node = unwinder->frames[count - 1].node;
    struct site *site = intern_known_site(intern, address);
    if ((!site && !(site = intern_add_site(intern, &unwinder->reader, address))) ||
        !(node = intern_node(intern, node, site)))
        return 0;
    return intern_id(intern, node);
}
