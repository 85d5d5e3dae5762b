/* A stack machine with limits on its depth and its steps. */
#include "config.h"

#include "preload/unwind/expression.h"

/* The DW_OP operations that may describe a frame. */
enum {
    ADDR = 0x03,
    DEREF = 0x06,
    CONST1U = 0x08,
    CONST8S = 0x0f,
    CONSTU = 0x10,
    CONSTS = 0x11,
    DUP = 0x12,
    DROP = 0x13,
    OVER = 0x14,
    PICK = 0x15,
    SWAP = 0x16,
    ROT = 0x17,
    ABS = 0x19,
    AND = 0x1a,
    DIV = 0x1b,
    MINUS = 0x1c,
    MOD = 0x1d,
    MUL = 0x1e,
    NEG = 0x1f,
    NOT = 0x20,
    OR = 0x21,
    PLUS = 0x22,
    PLUS_UCONST = 0x23,
    SHL = 0x24,
    SHR = 0x25,
    SHRA = 0x26,
    XOR = 0x27,
    BRA = 0x28,
    EQ = 0x29,
    GE = 0x2a,
    GT = 0x2b,
    LE = 0x2c,
    LT = 0x2d,
    NE = 0x2e,
    SKIP = 0x2f,
    LIT0 = 0x30,
    REG0 = 0x50,
    BREG0 = 0x70,
    REGX = 0x90,
    BREGX = 0x92,
    DEREF_SIZE = 0x94,
    NOP = 0x96
};

#define MOST_STEPS 1000
#define WORD_BITS (8 * sizeof(uintptr_t))

/* Any failure is noted in `code`. */
struct machine {
    struct checked_reader *reader;
    const struct registers *registers;
    const uint8_t *start;
    struct dwarf_cursor code;
    size_t depth;
    uintptr_t stack[32];
};

static bool require(struct machine *machine, bool condition)
{
    machine->code.has_failed |= !condition;
    return condition;
}

static void push(struct machine *machine, uint64_t value)
{
    if (require(machine, machine->depth < COUNT_OF(machine->stack)))
        machine->stack[machine->depth++] = (uintptr_t)value;
}

static uintptr_t peek(struct machine *machine, size_t below)
{
    return require(machine, below < machine->depth) ? machine->stack[machine->depth - 1 - below]
                                                    : 0;
}

static uintptr_t pop(struct machine *machine)
{
    return require(machine, machine->depth) ? machine->stack[--machine->depth] : 0;
}

static void push_register(struct machine *machine, uint64_t number, bool has_offset)
{
    uintptr_t value = 0;

    require(machine, registers_get(machine->registers, number, &value));
    push(machine, value + (has_offset ? dwarf_leb(&machine->code, true) : 0));
}

static void dereference(struct machine *machine, unsigned size)
{
    uint8_t bytes[sizeof(uintptr_t)];

    if (require(machine, size && size <= sizeof bytes &&
                             checked_read(machine->reader, pop(machine), bytes, size)))
        push(machine, dwarf_fixed(&(struct dwarf_cursor){bytes, bytes + size, false}, size, false));
}

static void jump(struct machine *machine, bool is_taken)
{
    struct dwarf_cursor *code = &machine->code;
    int64_t distance = (int64_t)dwarf_fixed(code, 2, true);

    if (is_taken &&
        require(machine, distance >= machine->start - code->at && distance <= code->end - code->at))
        code->at += distance;
}

/* Moves the top of the stack below the next `count`. */
static void sink_top(struct machine *machine, size_t count)
{
    uintptr_t top = peek(machine, 0);

    if (!require(machine, count < machine->depth))
        return;
    uintptr_t *place = &machine->stack[machine->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

static uintptr_t combine(struct machine *machine, unsigned operation, uintptr_t a, uintptr_t b)
{
    intptr_t signed_a = (intptr_t)a, signed_b = (intptr_t)b;

    switch (operation) {
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case PLUS:
        return a + b;
    case MINUS:
        return a - b;
    case MUL:
        return a * b;
    case DIV: /* the least number divided by -1 would trap too */
        return !require(machine, b) || signed_b == -1 ? -a : (uintptr_t)(signed_a / signed_b);
    case MOD:
        return require(machine, b) ? a % b : 0;
    case SHL:
        return b < WORD_BITS ? a << b : 0;
    case SHR:
        return b < WORD_BITS ? a >> b : 0;
    case SHRA:
        return (uintptr_t)(signed_a >> MIN(b, WORD_BITS - 1));
    case EQ:
    case NE:
        return (a == b) == (operation == EQ);
    case GE:
    case LT:
        return (signed_a >= signed_b) == (operation == GE);
    case GT:
    case LE:
        return (signed_a > signed_b) == (operation == GT);
    default:
        return require(machine, false);
    }
}

static void run_on_stack(struct machine *machine, unsigned operation)
{
    uintptr_t top = pop(machine);

    if (operation == ABS || operation == NEG)
        push(machine, operation == NEG || (intptr_t)top < 0 ? -top : top);
    else if (operation == NOT)
        push(machine, ~top);
    else if (operation == PLUS_UCONST)
        push(machine, top + dwarf_leb(&machine->code, false));
    else if (operation == BRA)
        jump(machine, top);
    else if (operation != DROP)
        push(machine, combine(machine, operation, pop(machine), top));
}

static void run_operation(struct machine *machine, unsigned operation)
{
    struct dwarf_cursor *code = &machine->code;

    if (operation >= LIT0 && operation < REG0)
        push(machine, operation - LIT0);
    else if (operation >= REG0 && operation < REGX)
        push_register(machine, (operation - REG0) % 32, operation >= BREG0);
    else if (operation == REGX || operation == BREGX)
        push_register(machine, dwarf_leb(code, false), operation == BREGX);
    else if (operation >= CONST1U && operation <= CONST8S)
        push(machine, dwarf_fixed(code, 1u << (operation - CONST1U) / 2, operation % 2));
    else if (operation == CONSTU || operation == CONSTS)
        push(machine, dwarf_leb(code, operation == CONSTS));
    else if (operation == ADDR)
        push(machine, dwarf_pointer(code, ENCODING_WORD));
    else if (operation == DEREF || operation == DEREF_SIZE)
        dereference(machine, operation == DEREF ? sizeof(uintptr_t) : dwarf_byte(code));
    else if (operation == DUP || operation == OVER || operation == PICK)
        push(machine, peek(machine, operation == PICK ? dwarf_byte(code) : operation == OVER));
    else if (operation == SWAP || operation == ROT)
        sink_top(machine, operation == SWAP ? 1 : 2);
    else if (operation == SKIP)
        jump(machine, true);
    else if (operation != NOP)
        run_on_stack(machine, operation);
}

bool expression_evaluate(struct checked_reader *reader, struct dwarf_cursor code,
                         const struct registers *registers, const uintptr_t *cfa, uintptr_t *result)
{
    struct machine machine = {reader, registers, code.at, code, 0, {0}};

    if (cfa)
        push(&machine, *cfa);
    for (unsigned steps = 0; machine.code.at < code.end && !machine.code.has_failed; steps++)
        if (require(&machine, steps < MOST_STEPS))
            run_operation(&machine, dwarf_byte(&machine.code));
    *result = pop(&machine);
    return !machine.code.has_failed;
}

bool expression_is_from_fp(struct dwarf_cursor code, bool is_dereferenced, int32_t *offset)
{
    bool is_fp = dwarf_byte(&code) == BREG0 + DWARF_FP;
    int64_t value = (int64_t)dwarf_leb(&code, true);

    if (!is_fp || (is_dereferenced && dwarf_byte(&code) != DEREF) || code.has_failed ||
        code.at != code.end || value != (int32_t)value)
        return false;
    *offset = (int32_t)value;
    return true;
}
