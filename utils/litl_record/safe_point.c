/* Tells from a stopped thread's stack whether it may hold a lock that loading the recorder needs,
 * or be halfway through the allocator's work. When in doubt, it may. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "utils/litl_record/divert.h"
#include "utils/litl_record/libraries.h"

#define MAX_FRAMES 1024

struct stack {
    Dwfl *dwfl;
    struct frame {
        Dwarf_Addr pc;
        Dwfl_Module *module;
        enum library_kind kind;
    } frames[MAX_FRAMES];
    size_t count;
    bool is_in_handler; /* which may have interrupted anything */
};

static int add_frame(Dwfl_Frame *state, void *context)
{
    struct stack *stack = context;
    struct frame *frame = &stack->frames[stack->count];
    bool is_interrupted;

    if (!dwfl_frame_pc(state, &frame->pc, &is_interrupted))
        return DWARF_CB_ABORT;
    stack->is_in_handler |= is_interrupted && stack->count;
    frame->pc -= !is_interrupted;
    frame->module = dwfl_addrmodule(stack->dwfl, frame->pc);
    frame->kind = library_kind_of(frame->module);
    /* The code that a handler returns to may be all that is found of it. */
    stack->is_in_handler |=
        frame->kind == LIBRARY_VDSO && stack->count && frame[-1].kind != LIBRARY_VDSO;
    return ++stack->count < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Empty for a function that the library does not name. */
static const char *name_of(const struct frame *frame)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(frame->module, frame->pc, &offset, &symbol, NULL, NULL, NULL);

    return name && offset < symbol.st_size ? name : "";
}

static bool may_hold_lock(const struct frame *frame)
{
    static const char *const parts[] = {"alloc", "free", "memalign", "fork", "exit", "dl_iterate"};
    const char *name = name_of(frame);

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* The variants that the processor chooses have no names. It chooses the same for this process. */
static bool is_string_function(const struct frame *frame)
{
    static const char *const names[] = {"memcpy", "memmove", "memset",
                                        "memcmp", "memchr",  "strlen"};
    Dwarf_Addr bias, base, start = 0, end = 0;
    const char *path = dwfl_module_info(frame->module, NULL, &base, NULL, NULL, NULL, NULL, NULL);
    Dwarf_CFI *table = dwfl_module_eh_cfi(frame->module, &bias);
    Dwarf_Frame *rules = NULL;
    const unsigned char *id;
    bool is_one = false;

    if (table && !dwarf_cfi_addrframe(table, frame->pc - bias, &rules))
        dwarf_frame_info(rules, &start, &end, NULL);
    free(rules);
    int id_size = dwfl_module_build_id(frame->module, &id, &(GElf_Addr){0});
    for (size_t i = 0; path && id_size > 0 && !is_one && i < COUNT_OF(names); i++) {
        const char *own = dlsym(RTLD_DEFAULT, names[i]);
        Dl_info found;

        /* The build id lies on the first page. */
        is_one = dladdr(own, &found) && memmem(found.dli_fbase, 4096, id, (size_t)id_size) &&
                 base + (size_t)(own - (const char *)found.dli_fbase) - bias - start < end - start;
    }
    return is_one;
}

/* The C library's own locks wait by FUTEX_WAIT. Conditions, semaphores and joins do so by
 * FUTEX_WAIT_BITSET, or else under their own names. */
static bool may_await_inner_lock(const struct system_call *call, const struct frame *entry,
                                 bool has_ours)
{
    const char *name = name_of(entry);

    if (call->number != SYS_futex || (call->arguments[1] & 0x7f) == 9)
        return false;
    return !strstr(name, "pthread_") && !strstr(name, "sem_") &&
           (has_ours || strcmp(name, "syscall") != 0);
}

/* `depth` frames are the C library's or the kernel's. */
static bool is_harmless_call(const struct stack *stack, const struct stopped_thread *thread,
                             size_t depth)
{
    const struct frame *first = stack->frames;
    long number = thread->call.number;

    if (!depth || first->kind == LIBRARY_VDSO)
        return true;
    if (depth > 1)
        return false;
    if (thread->state == CALL_NONE)
        return is_string_function(first);
    return *name_of(first) && number != SYS_clone && number != SYS_rt_sigprocmask;
}

bool safe_point_reached(const struct libraries *libraries, const struct stopped_thread *thread,
                        bool is_waiting)
{
    static struct stack stack;
    size_t depth = 0;
    bool has_ours = false, is_whole = false;

    stack = (struct stack){.dwfl = libraries->dwfl};
    dwfl_getthread_frames(stack.dwfl, thread->tid, add_frame, &stack);
    if (!stack.count || stack.is_in_handler)
        return false;
    while (depth < stack.count &&
           (stack.frames[depth].kind == LIBRARY_C || stack.frames[depth].kind == LIBRARY_VDSO))
        depth++;
    is_waiting &= depth > 0;
    for (size_t i = 0; i < stack.count; i++) {
        enum library_kind kind = stack.frames[i].kind;

        if (kind == LIBRARY_LOADER || (kind == LIBRARY_C && may_hold_lock(&stack.frames[i])) ||
            (kind == LIBRARY_OURS && !is_waiting) ||
            (kind >= LIBRARY_WRAPPER && (!is_waiting || thread->call.number == SYS_futex)))
            return false;
        has_ours |= kind == LIBRARY_OURS;
        /* Every thread starts in the C library. Short of that, a handler may be out of sight, or
         * the stack a goroutine's, with no room. */
        is_whole |= (kind == LIBRARY_C && i > depth) || i + 1 == MAX_FRAMES;
    }
    if (is_waiting ? may_await_inner_lock(&thread->call, &stack.frames[depth - 1], has_ours)
                   : !is_whole || !is_harmless_call(&stack, thread, depth))
        return false;
    return !libraries_are_changing(libraries);
}

#endif
