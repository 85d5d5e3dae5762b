/* Reads a thread's registers. Frames of our own are left out: their stale slots hold pointers. */
#include "config.h"

#include <pthread.h>
#include <stdlib.h>
#include <ucontext.h>

#include "preload/snapshot/stop_threads.h"
#include "preload/unwind/registers.h"

/* The DWARF numbers of the registers that a call preserves; elsewhere, our frames have them. */
#if defined(__x86_64__)
#define KEPT_REGISTERS 3, 6, 12, 13, 14, 15
#elif defined(__aarch64__)
#define KEPT_REGISTERS 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
#endif

static void add_words(struct context *context, const void *words, size_t size)
{
    size_t count = MIN(size / sizeof(uintptr_t), CONTEXT_MAX_REGISTERS - context->register_count);

    memcpy(context->registers + context->register_count, words, count * sizeof(uintptr_t));
    context->register_count += count;
}

#if defined(__x86_64__)

#include <cpuid.h>

/* The parts of the vector registers that AVX and AVX-512 add. memcpy moves pointers through them.
 */
static struct {
    unsigned feature, size, offset;
} wide_parts[] = {{.feature = 2}, {.feature = 6}, {.feature = 7}};

void context_start(void)
{
    unsigned unused;

    for (size_t i = 0; i < COUNT_OF(wide_parts); i++)
        __get_cpuid_count(13, wide_parts[i].feature, &wide_parts[i].size, &wide_parts[i].offset,
                          &unused, &unused);
}

/* The kernel notes what it has saved in the unused end of the first 512 bytes. */
static void add_wide_parts(struct context *context, const uint8_t *state)
{
    const uint32_t magic = 0x46505853;
    struct {
        uint32_t magic, extended_size;
        uint64_t features;
        uint32_t xstate_size, unused[7];
    } saved; /* struct _fpx_sw_bytes, which musl lacks */
    uint64_t in_use;

    memcpy(&saved, state + 512 - sizeof saved, sizeof saved);
    if (saved.magic != magic)
        return;
    memcpy(&in_use, state + 512, sizeof in_use);
    for (size_t i = 0; i < COUNT_OF(wide_parts); i++)
        if (in_use >> wide_parts[i].feature & 1 &&
            wide_parts[i].offset + wide_parts[i].size <= saved.xstate_size)
            add_words(context, state + wide_parts[i].offset, wide_parts[i].size);
}

#else

void context_start(void)
{
}

#endif

void context_from_signal(struct context *context, const void *signal_context)
{
    context->handle = (uintptr_t)pthread_self();
    context->register_count = 0;
#if defined(__x86_64__)
    const mcontext_t *machine = &((const ucontext_t *)signal_context)->uc_mcontext;
    const uintptr_t red_zone = 128;

    context->stack_pointer = (uintptr_t)machine->gregs[REG_RSP] - red_zone;
    add_words(context, machine->gregs, REG_RSP * sizeof *machine->gregs);
    if (machine->fpregs) {
        add_words(context, machine->fpregs->_xmm, sizeof machine->fpregs->_xmm);
        add_wide_parts(context, (const uint8_t *)machine->fpregs);
    }
#else
    const ucontext_t *saved = signal_context;
    const struct range signal_stack = {(uintptr_t)saved->uc_stack.ss_sp, saved->uc_stack.ss_size};
    struct registers registers;

    /* The kernel has put every register above this, which may be far from the thread's frames. */
    context->stack_pointer = (uintptr_t)signal_context;
    if (range_has(signal_stack, context->stack_pointer) &&
        signal_frame_registers(signal_context, &registers)) {
        context->stack_pointer = registers.values[DWARF_SP];
        add_words(context, &saved->uc_mcontext, sizeof saved->uc_mcontext);
    }
#endif
}

#ifdef KEPT_REGISTERS

/* Steps out to the frame that has this stack pointer, or with none, to the caller of exit. */
static bool find_frame(struct checked_reader *reader, uintptr_t stack_pointer,
                       struct registers *registers)
{
    const int most_frames = 64;
    bool is_known = registers_here(reader, registers);

    for (int i = 0; is_known && i < most_frames; i++) {
        if (stack_pointer ? registers->values[DWARF_SP] >= stack_pointer
                          : registers->callee == runtime.real_exit)
            return true;
        is_known = registers_step(reader, registers) == STEP_TAKEN;
    }
    return false;
}

static void take_from_frame(struct context *context, uintptr_t stack_pointer)
{
    static const int kept[] = {KEPT_REGISTERS};
    struct checked_reader *reader = runtime_pages(sizeof *reader);
    struct registers registers;

    if (reader && find_frame(reader, stack_pointer, &registers)) {
        context->stack_pointer = registers.values[DWARF_SP];
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (registers.known >> kept[i] & 1)
                context->registers[context->register_count++] = registers.values[kept[i]];
    }
    runtime_free_pages(reader, sizeof *reader);
}

#endif

void context_from_stack(struct context *context, uintptr_t stack_pointer, const void *below_spills)
{
    context->handle = (uintptr_t)pthread_self();
    context->stack_pointer = context->register_count = 0;
#ifdef KEPT_REGISTERS
    take_from_frame(context, stack_pointer);
#else
    (void)stack_pointer;
#endif
    if (!context->stack_pointer)
        context->stack_pointer = (uintptr_t)below_spills;
}
