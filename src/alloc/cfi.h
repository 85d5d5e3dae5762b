/* Reduces the DWARF call frame information of a return address to one small rule. */
#ifndef ALLOC_CFI_H
#define ALLOC_CFI_H

#include "alloc/processor.h"

/* The CFA is the caller's stack pointer. fp is the frame pointer's register. */
enum rule_kind {
    RULE_SP,      /* CFA = sp + offset */
    RULE_FP,      /* CFA = fp + offset */
    RULE_ALIGNED, /* CFA = *(fp + offset), and the caller's fp = *fp: a realigned stack */
    RULE_ROOT,    /* the outermost frame */
    RULE_NONE,    /* no information */
    RULE_INVALID, /* information that no unwinder can follow */
    RULE_UNUSUAL  /* takes a general unwinder */
};

/* A leaf has its return address in the link register. Registers have their DWARF numbers. */
enum { BASE_UNKNOWN, BASE_SIGNAL, BASE_LEAF, BASE_REGISTER };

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
    uint8_t base; /* of an unusual rule; with BASE_REGISTER + n, CFA = register n + offset */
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

/* False if no rule can have this offset from the CFA. */
static inline bool rule_set_pc_offset(struct rule *rule, int32_t offset)
{
#if HAS_LINK_REGISTER
    rule->pc_offset = offset;
    return offset < 0 && offset % 8 == 0;
#else
    (void)rule;
    return offset == -8;
#endif
}

/* `table` is the module's .eh_frame_hdr, or null. Never allocates or locks. */
struct rule cfi_rule(const uint8_t *table, uintptr_t return_address);

#endif
