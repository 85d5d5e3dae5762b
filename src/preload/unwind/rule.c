/* Keeps of a row the three columns that most frames need. */
#include "config.h"

#include "preload/unwind/rule.h"

#include "preload/unwind/expression.h"
#include "preload/unwind/registers.h"

/* False if no rule can have this offset from the CFA. */
static bool set_pc_offset(struct rule *rule, int32_t offset)
{
#if HAS_LINK_REGISTER
    rule->pc_offset = offset;
    return offset < 0 && offset % 8 == 0;
#else
    (void)rule;
    return offset == -8;
#endif
}

/* Compilers use two expressions for a realigned stack: fp + n, and what is stored there. */
static bool is_realigned(struct checked_reader *reader, const struct cfi_row *row, int32_t *offset)
{
    struct cfi_place fp = row->places[DWARF_FP];
    int32_t fp_offset;

    return row->cfa.how == CFI_IS_EXPRESSION && fp.how == CFI_AT_EXPRESSION &&
           expression_is_from_fp(cfi_expression(reader, row, row->cfa), true, offset) &&
           expression_is_from_fp(cfi_expression(reader, row, fp), false, &fp_offset) && !fp_offset;
}

static struct rule rule_of(struct checked_reader *reader, const struct cfi_row *row)
{
    struct rule rule = {.offset = row->cfa_offset, .kind = RULE_UNUSUAL};
    struct cfi_place pc = row->places[row->return_column], fp = row->places[DWARF_FP];

    if (pc.how == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    if (row->is_signal || pc.how != CFI_AT_OFFSET || row->places[DWARF_SP].how != CFI_SAME ||
        !set_pc_offset(&rule, pc.value))
        return rule;
    if (fp.how == CFI_AT_OFFSET && fp.value < 0 && fp.value == (rule_offset_t)fp.value &&
        fp.value % 8 == 0)
        rule.fp_offset = (rule_offset_t)fp.value;
    if (is_realigned(reader, row, &rule.offset))
        rule.kind = RULE_ALIGNED;
    else if (row->cfa.how == CFI_IS_REGISTER && (fp.how == CFI_SAME || rule.fp_offset))
        rule.kind = row->cfa_register == DWARF_SP   ? RULE_SP
                    : row->cfa_register == DWARF_FP ? RULE_FP
                                                    : RULE_UNUSUAL;
    return rule;
}

struct rule rule_find(struct checked_reader *reader, const struct module *module,
                      uintptr_t return_address)
{
    struct cfi_row row;

    /* The call itself, since a call that never returns may be its function's last instruction. */
    if (cfi_find_row(reader, module, return_address - 1, false, &row))
        return rule_of(reader, &row);
    if (signal_frame_row(reader, return_address, &row))
        return (struct rule){.kind = RULE_UNUSUAL};
    return (struct rule){.kind = registers_is_entry(return_address) ? RULE_ROOT : RULE_NONE};
}
