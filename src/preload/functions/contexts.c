/* Keeps the calls of suspended contexts, by the address that each was saved at. Any thread may
 * resume one. */
#include "config.h"

#include "preload/functions/contexts.h"

#include "preload/functions/jumps.h"
#include "preload/functions/lock.h"
#include "preload/unwind/processor.h"

#define BUCKETS 16384

static process_lock lock;
static struct call_stack **buckets;

/* 0 on other processors, where a context is then known by its address alone. */
static uintptr_t context_stack_pointer(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#elif defined(__i386__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_ESP];
#elif defined(__aarch64__)
    return context->uc_mcontext.sp;
#elif defined(__s390x__)
    return context->uc_mcontext.gregs[15] + CFA_ABOVE_SP;
#else
    (void)context;
    return 0;
#endif
}

static struct call_stack **bucket_of(const void *context)
{
    return &buckets[((uint64_t)(uintptr_t)context * 0x9e3779b97f4a7c15u >> 32) % BUCKETS];
}

static struct call_stack *take_saved(const void *context)
{
    for (struct call_stack **link = bucket_of(context), *stack; (stack = *link);
         link = &stack->next)
        if (stack->saved_in == context) {
            *link = stack->next;
            return stack;
        }
    return NULL;
}

/* The lowest entry is no call, so it has room for the stack pointer that is saved. */
static void save(struct call_stack *stack, const void *context, uintptr_t sp)
{
    call_stack_free(take_saved(context));
    if (!stack)
        return;
    stack->saved_in = context;
    stack->calls->sp = sp;
    stack->next = *bucket_of(context);
    __atomic_store_n(bucket_of(context), stack, __ATOMIC_RELEASE);
}

static bool lock_table(struct guard *guard)
{
    if (!recorder.guard_enter(guard))
        return false;
    process_lock_take(&lock);
    if (buckets || (buckets = runtime_pages(BUCKETS * sizeof(void *))))
        return true;
    process_lock_release(&lock);
    recorder.guard_leave(guard);
    return false;
}

static void unlock_table(const struct guard *guard)
{
    process_lock_release(&lock);
    recorder.guard_leave(guard);
}

/* With an `sp` other than 0, only if the context has not been set anew since it was saved. */
static struct call_stack *find_saved(const void *context, uintptr_t sp)
{
    struct guard guard;

    if (!lock_table(&guard))
        return NULL;
    struct call_stack *stack = take_saved(context);
    if (stack && sp && stack->calls->sp != sp) {
        call_stack_free(stack);
        stack = NULL;
    }
    unlock_table(&guard);
    return stack;
}

static void replace_stack(struct call_stack *stack, const void *save_in, uintptr_t sp)
{
    struct guard guard;

    (save_in ? calls_suspend : calls_pop_all)();
    if (!lock_table(&guard))
        return;
    struct call_stack *old = calls_switch(stack);
    if (save_in)
        save(old, save_in, sp);
    else
        call_stack_free(old);
    unlock_table(&guard);
    calls_resume();
}

void contexts_follow_link(void)
{
    replace_stack(find_saved(calls.stack->link, 0), NULL, 0);
}

void contexts_switch(const ucontext_t *from, const ucontext_t *to, uintptr_t sp)
{
    /* A new context's stack pointer may lie just past the end. */
    const struct range memory = {(uintptr_t)to->uc_stack.ss_sp + 1, to->uc_stack.ss_size};
    uintptr_t target = context_stack_pointer(to);

    contexts_notice_return(sp);
    if (from == to)
        return;
    struct call_stack *stack = find_saved(to, target);
    if (!stack && range_has(memory, target) && !range_has(memory, sp) &&
        (stack = call_stack_new()) && (stack->link = to->uc_link)) {
        stack->memory = memory;
        stack->calls->above = NULL; /* sends its outermost calls to contexts_notice_return */
    }
    if (stack || from)
        replace_stack(stack, from, sp);
    else
        jumps_leave_calls(sp, target);
}
