/* Reduces the call frame information of a return address to one small rule. */
#ifndef PRELOAD_UNWIND_RULE_H
#define PRELOAD_UNWIND_RULE_H

#include "preload/unwind/cfi.h"

/* The CFA is the caller's stack pointer. fp is the frame pointer's register. */
enum rule_kind {
    RULE_SP,      /* CFA = sp + offset */
    RULE_FP,      /* CFA = fp + offset */
    RULE_ALIGNED, /* CFA = *(fp + offset), and the caller's fp = *fp: a realigned stack */
    RULE_ROOT,    /* the outermost frame */
    RULE_NONE,    /* no information, or none that makes sense */
    RULE_UNUSUAL  /* takes the general unwinder */
};

/* Which steps by a rule have been seen to lead to a true caller; see step.h. */
enum rule_trust { TRUST_NONE, TRUST_SHORT_STEPS, TRUST_ALL_STEPS };

/* With a link register, registers are saved at the far end of a frame, however large. */
#if HAS_LINK_REGISTER
typedef int32_t rule_offset_t;
#else
typedef int16_t rule_offset_t;
#endif

struct rule {
    int32_t offset;
    rule_offset_t fp_offset; /* from the CFA to the caller's saved fp; 0 if fp still holds it */
#if HAS_LINK_REGISTER
    rule_offset_t pc_offset;
#endif
    uint8_t kind;
    uint8_t trust;
};

/* Where the return address is saved. */
ALWAYS_INLINE uintptr_t rule_pc_place(struct rule rule, uintptr_t cfa)
{
#if HAS_LINK_REGISTER
    return cfa + (uintptr_t)(intptr_t)rule.pc_offset;
#else
    (void)rule;
    return cfa - 8;
#endif
}

/* `module` has the call before the address, or is null. */
__attribute__((visibility("hidden"))) struct rule
rule_find(struct checked_reader *reader, const struct module *module, uintptr_t return_address);

#endif
