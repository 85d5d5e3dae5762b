/* Reduces the DWARF call frame information of an x86-64 return address to one small rule. */
#ifndef ALLOC_CFI_H
#define ALLOC_CFI_H

#include <stdint.h>

/* The CFA is the caller's stack pointer, and the return address lies just below it. */
enum rule_kind {
    RULE_SP,      /* CFA = rsp + offset */
    RULE_FP,      /* CFA = rbp + offset */
    RULE_ALIGNED, /* CFA = *(rbp + offset), and the caller's rbp = *rbp: a realigned stack */
    RULE_ROOT,    /* the outermost frame */
    RULE_NONE,    /* no information */
    RULE_INVALID, /* information that no unwinder can follow */
    RULE_UNUSUAL  /* takes a general unwinder */
};

/* Registers have their DWARF numbers. */
enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, RIP = 16 };
enum { BASE_UNKNOWN, BASE_SIGNAL, BASE_REGISTER };

struct rule {
    int32_t offset;
    int16_t fp_offset; /* from the CFA to the caller's saved rbp; 0 if rbp still holds it */
    uint8_t kind;
    uint8_t base; /* of an unusual rule; with BASE_REGISTER + n, CFA = register n + offset */
};

/* `table` is the module's .eh_frame_hdr, or null. Never allocates or locks. */
struct rule cfi_rule(const uint8_t *table, uintptr_t return_address);

#endif
