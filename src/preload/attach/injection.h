/* What litl_record --attach leaves on the stack of the thread that it diverts. With this, the
 * thread loads liblitl-attach.so, calls it, and goes back to where it was, all without further
 * help. */
#ifndef PRELOAD_ATTACH_INJECTION_H
#define PRELOAD_ATTACH_INJECTION_H

#include <stdint.h>

#define INJECTION_ENTRY "litl_private_attach_"

/* The diverted thread's code reads these. Addresses are those of its process. */
#define INJECTION_WORDS(X)                                                       \
    X(dlopen) /* 0 if there is only a system call to finish */                   \
    X(dlsym)                                                                     \
    X(dlerror)                                                                   \
    X(symlink) /* it reports a failure to load as the text of a link */          \
    X(errno_location)                                                            \
    X(dlerror_state) /* its distance from errno; 0 if loading leaves it alone */ \
    X(library_path)                                                              \
    X(entry_name)                                                                \
    X(request_path)                                                              \
    X(failure_path)                                                              \
    X(all_signals)                                                               \
    X(mask) /* where it keeps the signal mask */                                 \
    X(spare)                                                                     \
    X(registers) /* where those are kept, in the processor's own way */          \
    X(variant)   /* the processor's own, too */                                  \
    X(rest)      /* a system call whose result adds to that of the interrupted one, or -1 */

#define AS_WORD(name) uint64_t name;

struct injection {
    INJECTION_WORDS(AS_WORD)
    uint64_t rest_arguments[6];

    /* A signal's handler that runs before an interrupted call goes on must end that call, as it
     * would have. These changes do so, up to one with no address. */
    struct injection_change {
        uint64_t address, value;
    } if_handled[2];
    uint64_t heeds_restart_flag; /* then not for a handler with SA_RESTART */
    uint64_t continues_sleep;    /* by restart_syscall, which fails after any handler */
};

#endif
