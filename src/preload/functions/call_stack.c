/* The memory of stacks of calls: linked blocks, which last as long as their thread or context. */
#include "config.h"

#include <errno.h>
#include <pthread.h>

#include "preload/functions/calls.h"
#include "preload/runtime/unseen.h"

#define BLOCK_SIZE 4096
#define BLOCK_CALLS ((BLOCK_SIZE - sizeof(struct call_stack)) / sizeof(struct call))

static pthread_key_t thread_key;

static struct call_stack *block_of(const struct call *call)
{
    return (struct call_stack *)((uintptr_t)call / BLOCK_SIZE * BLOCK_SIZE);
}

struct call_stack *call_stack_new(void)
{
    struct call_stack *stack = runtime_pages(BLOCK_SIZE);

    if (!stack)
        return NULL;
    for (struct call *call = stack->calls + 1; call < stack->calls + BLOCK_CALLS; call++) {
        call->below = call - 1;
        call[-1].above = call;
    }
    stack->top = stack->calls;
    return stack;
}

void call_stack_free(struct call_stack *stack)
{
    while (stack) {
        struct call_stack *next = block_of(stack->calls[BLOCK_CALLS - 1].above);

        runtime_free_pages(stack, BLOCK_SIZE);
        stack = next;
    }
}

struct call_stack *calls_switch(struct call_stack *stack)
{
    struct call_stack *old = calls.stack;

    if (old)
        old->top = calls.top;
    else
        pthread_setspecific(thread_key, &calls);
    calls = (struct thread_calls){.top = stack ? stack->top : NULL, .stack = stack};
    return old;
}

/* A thread that was cancelled has not returned from its functions. */
static void end_thread(void *unused)
{
    struct guard guard;

    (void)unused;
    calls_pop_all();
    if (calls.stack && recorder.guard_enter(&guard)) {
        call_stack_free(calls_switch(NULL));
        recorder.guard_leave(&guard);
    }
}

bool call_stack_start(void)
{
    return !pthread_key_create(&thread_key, end_thread);
}

struct call *call_stack_next_entry(void)
{
    static atomic_bool given;
    struct guard guard;

    if (calls.top && !calls.top->below)
        return calls.top + 1;
    if ((calls.top && calls.top->above) || !recorder.guard_enter(&guard))
        return calls.top ? calls.top->above : NULL;
    struct call_stack *block = calls.top && calls.top->above ? NULL : call_stack_new();
    if (block && !calls.top) {
        calls_switch(block);
    } else if (block) {
        block->calls->below = calls.top;
        calls.top->above = block->calls;
    }
    struct call *entry = calls.top ? calls.top->above : NULL;
    if (!entry)
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                    "has calls that there is no memory to follow", NULL);
    recorder.guard_leave(&guard);
    return entry;
}
