/* Switches to fresh pages and back. */
#include "config.h"

#include "preload/snapshot/spare_stack.h"

#include "preload/runtime/runtime.h"

#ifdef __GLIBC__

#include <ucontext.h>

struct spare {
    char stack[128 << 10];
    ucontext_t there, back;
    void (*function)(void *);
    void *argument;
    volatile bool has_run;
};

static THREAD_LOCAL struct spare *current;

static void run_there(void)
{
    current->function(current->argument);
    current->has_run = true;
}

/* Not swapcontext, of which AddressSanitizer warns on the program's stderr. */
static __attribute__((noinline)) void go_and_return(void)
{
    if (getcontext(&current->there))
        return;
    current->there.uc_stack = (stack_t){.ss_sp = current->stack, .ss_size = sizeof current->stack};
    current->there.uc_link = &current->back;
    makecontext(&current->there, run_there, 0);
    if (!getcontext(&current->back) && !current->has_run)
        setcontext(&current->there);
}

void spare_stack_run(void (*function)(void *), void *argument)
{
    struct spare *spare = current = runtime_pages(sizeof *spare);

    if (spare) {
        spare->function = function;
        spare->argument = argument;
        go_and_return();
    }
    if (!spare || !spare->has_run)
        function(argument);
    runtime_free_pages(spare, sizeof *spare);
}

#else

void spare_stack_run(void (*function)(void *), void *argument)
{
    function(argument);
}

#endif
