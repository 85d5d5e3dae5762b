/* The tracer `functions`, and its wrappers for the ways to leave a function without returning. */
#include "config.h"

#include "preload/runtime/tracer.h"

#include <errno.h>
#include <unistd.h>

#include "preload/functions/contexts.h"
#include "preload/functions/definitions.h"
#include "preload/functions/filter.h"
#include "preload/functions/jumps.h"
#include "preload/runtime/open_calls.h"
#include "preload/runtime/unseen.h"

enum {
    HOOK_PERSONALITY = HOOK_EXIT + 1,
    HOOK_PTHREAD_EXIT,
    HOOK_SWAPCONTEXT,
    HOOK_SETCONTEXT,
    HOOK_COUNT
};

struct hook function_hooks[HOOK_COUNT];
static pid_t process; /* 0 until the tracer has started; a child of vfork has another id */

static _Unwind_Reason_Code wrap_personality(int version, _Unwind_Action actions, uint64_t class,
                                            struct _Unwind_Exception *exception,
                                            struct _Unwind_Context *context)
{
    uintptr_t pc = exceptions_pc(context);
    _Unwind_Reason_Code verdict = HOOK_NEXT(function_hooks[HOOK_PERSONALITY], wrap_personality)(
        version, actions, class, exception, context);

    if (verdict == _URC_INSTALL_CONTEXT)
        exceptions_before_landing(context, pc);
    return verdict;
}

static void wrap_pthread_exit(void *result)
{
    if (calls_are_followed())
        calls_pop_all();
    HOOK_NEXT(function_hooks[HOOK_PTHREAD_EXIT], wrap_pthread_exit)(result);
}

/* It must end in a jump: a context may be resumed twice, and our frame would be gone by then. */
static int wrap_swapcontext(ucontext_t *from, const ucontext_t *to)
{
    if (calls_are_followed())
        contexts_switch(from, to, CALLER_FRAME());
    return HOOK_NEXT(function_hooks[HOOK_SWAPCONTEXT], wrap_swapcontext)(from, to);
}

static int wrap_setcontext(const ucontext_t *to)
{
    if (calls_are_followed())
        contexts_switch(NULL, to, CALLER_FRAME());
    return HOOK_NEXT(function_hooks[HOOK_SETCONTEXT], wrap_setcontext)(to);
}

/* A library that has the compiler's hooks may be instrumented too, and the C++ library catches
 * exceptions from the program's stream buffers. */
static bool wants(const struct hook *hook, const struct located *caller, bool is_own)
{
    if (hook != &function_hooks[HOOK_PERSONALITY])
        return !is_own || hook <= &function_hooks[HOOK_EXIT];
    if (is_own && !range_has(caller->range, (uintptr_t)lookup_first(hook->name)))
        return false;
    exceptions_find_unwinder(caller);
    return true;
}

/* Filled in here, since a table would cost every process its relocations. */
static void add_hooks(void)
{
    static struct hook_set set;

#define SET(number, symbol, function) \
    function_hooks[number] = (struct hook){.name = (symbol), .wrapper = (void *)(function)}
    SET(HOOK_ENTER, "__cyg_profile_func_enter", calls_enter);
    SET(HOOK_EXIT, "__cyg_profile_func_exit", calls_exit);
    SET(HOOK_PERSONALITY, "__gxx_personality_v0", wrap_personality);
    SET(HOOK_PTHREAD_EXIT, "pthread_exit", wrap_pthread_exit);
    SET(HOOK_SWAPCONTEXT, "swapcontext", wrap_swapcontext);
    SET(HOOK_SETCONTEXT, "setcontext", wrap_setcontext);
#undef SET
    set.hooks = function_hooks;
    set.count = HOOK_COUNT;
    set.wants = wants;
    litl_private_add_hooks_(&set);
}

/* A program calls its own functions directly, where no hook sees it. */
static void check_own_hooks(void)
{
    static atomic_bool given;
    const char *name = function_hooks[HOOK_ENTER].name;
    const struct located owner = lookup_address((uintptr_t)lookup_first(name));

    if (owner.range.size && !owner.index)
        unseen_note(&given, UNSEEN_CALLS, owner.path,
                    "has only its libraries' functions traced, since it defines", name);
}

static void start(void)
{
    static atomic_bool given;

    /* First, so that a thread's open calls end before the functions around them. */
    open_calls_start();
    if (!process && !(definitions_start() && filter_start() && calls_start())) {
        unseen_note(&given, UNSEEN_CALLS, program_invocation_name, "has no memory for the tracer",
                    "functions");
        return;
    }
    calls_are_traced = true;
    if (process)
        return;
    process = getpid();
    add_hooks();
    check_own_hooks();
}

static void stop(void)
{
    calls_are_traced = false;
}

static void after_load(const struct dynamic *module)
{
    (void)module;
    if (process)
        definitions_forget_unloaded();
}

static void after_fork(void)
{
    if (process) {
        process = getpid();
        calls_after_fork();
    }
}

static void before_jump(uintptr_t from, uintptr_t target)
{
    if (process)
        jumps_leave_calls(from, target);
}

static const void *mark_spans(void)
{
    return calls.top;
}

static void end_spans_since(const void *mark)
{
    if (calls_are_followed())
        calls_end_spans_above(mark);
}

static bool owns_calls(void)
{
    return process && calls_are_followed() && process == getpid();
}

static bool before_exec(void)
{
    if (!owns_calls())
        return false;
    calls_suspend();
    return true;
}

static void before_exit(const struct caller *caller)
{
    (void)caller;
    if (owns_calls())
        calls_pop_all();
}

static void prepare(struct preload *trace)
{
    trace->min_duration = runtime.options.min_duration;
}

const struct tracer functions_tracer = {.name = "functions",
                                        .id = TRACER_FUNCTIONS,
                                        .prepare = prepare,
                                        .start = start,
                                        .stop = stop,
                                        .stop_leaves_unseen = 1 << UNSEEN_CALLS,
                                        .after_load = after_load,
                                        .after_fork = after_fork,
                                        .before_jump = before_jump,
                                        .mark_spans = mark_spans,
                                        .end_spans_since = end_spans_since,
                                        .before_exec = before_exec,
                                        .after_failed_exec = calls_resume,
                                        .before_exit = before_exit};
