/* Preloaded into litl_record, this kills it before its KILL_AT'th step. With KILL_HELPER, the child
 * that takes those steps dies too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t first;

__attribute__((constructor)) static void note_first(void)
{
    first = getpid();
}

static void step(void)
{
    static long count;
    const char *wanted = getenv("KILL_AT");

    if (!wanted || ++count != strtol(wanted, NULL, 10))
        return;
    kill(first, SIGKILL);
    if (getenv("KILL_HELPER"))
        raise(SIGKILL);
}

typedef long call_fn(long, long, long, long, long, long);

/* Each call is a step, and so is its return. */
#define WRAP(name)                                                            \
    call_fn wrap_##name __asm__(#name);                                       \
    long wrap_##name(long a, long b, long c, long d, long e, long f)          \
    {                                                                         \
        step();                                                               \
        long result = ((call_fn *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); \
        step();                                                               \
        return result;                                                        \
    }
WRAP(ptrace)
WRAP(waitid)
WRAP(process_vm_writev)
