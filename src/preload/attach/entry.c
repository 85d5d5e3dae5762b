/* liblitl-attach.so, the library that litl_record --attach has a running process load.
 *
 * It alone joins the global scope, for good, and so must need no other of ours: those export malloc
 * and operator new, to which later plugins would bind. */
#include "config.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/attach/injection.h"
#include "preload/runtime/attachment.h"
#include "preload/runtime/events.h"
#include "preload/runtime/hooks.h"
#include "preload/unwind/stack.h"

static const struct attachment_entries *_Atomic entries;

/* liblitl-mpi looks for these in the global scope. */
/* clang-format off */
#define FORWARDED(X)                                                                    \
    X(void, (void), litl_private_add_hooks_, (struct hook_set *set), (set))             \
    X(uint32_t, return, litl_private_call_site_, (const struct caller *at), (at))       \
    X(bool, return, litl_private_has_call_sites_, (void), ())                           \
    X(bool, return, litl_private_step_out_, (struct caller *at), (at))                  \
    X(size_t, return, litl_private_frame_size_, (uintptr_t address), (address))
/* clang-format on */

#define FORWARD(type, finish, name, parameters, arguments) \
    static __typeof__(name) *real_##name;                  \
    type name parameters                                   \
    {                                                      \
        finish real_##name arguments;                      \
    }
FORWARDED(FORWARD)

LITL_API void __gmon_start__(void);
LITL_API void litl_private_attach_(struct injection *injection);

/* Every library that is loaded from now on calls it before its constructors. */
void __gmon_start__(void)
{
    const struct attachment_entries *known = entries;

    if (known)
        known->before_constructors(__builtin_return_address(0));
}

/* The functions that have loaded this library. Unlike an old glibc's public ones, they leave the
 * program's dlerror alone. */
struct loader {
    void *(*open)(const char *path, int flags);
    void *(*find)(void *library, const char *name);
    const char *(*error)(void);
};

static const char *load_runtime(const struct loader *loader, const struct attach_request *request)
{
    void *program = loader->open("", RTLD_LAZY);
    const void *others = program ? loader->find(program, "litl_start") : NULL;

    if (program && loader->find(program, "__sanitizer_set_report_path"))
        return "it runs under a sanitizer";
    void *library = loader->open(request->recorder_path, RTLD_NOW | RTLD_LOCAL);
    if (library && others && others != loader->find(library, "litl_start"))
        return "it has a copy of liblitl of its own";
    if (!library || !(library = loader->open(request->runtime_path, RTLD_NOW | RTLD_LOCAL)))
        return NULL;
#define FIND(type, finish, name, ...) *(void **)&real_##name = loader->find(library, #name);
    FORWARDED(FIND)
    entries = loader->find(library, "litl_private_attachment_");
    return NULL;
}

/* Gives null, or the reason for a refusal, which is empty if the link has it. */
static const char *load_and_start(const struct loader *loader, struct attach_request *request,
                                  const char *failure_path)
{
    const char *refusal = entries ? NULL : load_runtime(loader, request);
    const struct tracer *mpi = NULL;

    if (refusal)
        return refusal;
    if (entries && *request->mpi_path) {
        void *library = loader->open(request->mpi_path, RTLD_NOW | RTLD_LOCAL);

        mpi = library ? loader->find(library, "litl_private_mpi_tracer_") : NULL;
    }
    if (entries && (mpi || !*request->mpi_path))
        return entries->start(request, mpi);
    return symlink(loader->error(), failure_path) ? "it cannot load the recorder" : "";
}

/* Creating the trace takes two at once. */
static bool has_second_descriptor(int first)
{
    int second = fcntl(first, F_DUPFD_CLOEXEC, 0);

    return second >= 0 && !close(second);
}

static void serve(const struct loader *loader, const struct injection *injection)
{
    const char *failure_path = (const char *)(uintptr_t)injection->failure_path;
    int fd = open((const char *)(uintptr_t)injection->request_path, O_RDWR | O_CLOEXEC);
    struct attach_request *request =
        fd < 0 ? MAP_FAILED
               : mmap(NULL, sizeof *request, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (request == MAP_FAILED && symlink(strerror(errno), failure_path))
        errno = 0; /* litl_record will tire of waiting */
    bool has_descriptors = has_second_descriptor(fd);
    if (fd >= 0)
        close(fd);
    if (request == MAP_FAILED)
        return;
    madvise(request, sizeof *request, MADV_DONTFORK);
    request->caller_continues_sleep = (uint32_t)injection->continues_sleep;
    const char *refusal = has_descriptors
                              ? load_and_start(loader, request, failure_path)
                              : "it has too many open files; raise its limit with prlimit --nofile";
    if (refusal && *refusal) {
        snprintf(request->refusal, sizeof request->refusal, "%s", refusal);
        request->state = ATTACH_REFUSED;
    }
    if (refusal)
        munmap(request, sizeof *request);
}

static bool has_handler_due(const struct injection *injection)
{
    uint64_t blocked = *(const uint64_t *)(uintptr_t)injection->mask;
    struct sigaction action;
    sigset_t pending;

    sigpending(&pending);
    for (int number = 1; number <= 64; number++)
        if (sigismember(&pending, number) == 1 && !(blocked >> (number - 1) & 1) &&
            !sigaction(number, NULL, &action) && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN &&
            !(injection->heeds_restart_flag && action.sa_flags & SA_RESTART))
            return true;
    return false;
}

void litl_private_attach_(struct injection *injection)
{
    const struct loader loader = {(void *)(uintptr_t)injection->dlopen,
                                  (void *)(uintptr_t)injection->dlsym,
                                  (void *)(uintptr_t)injection->dlerror};
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    serve(&loader, injection);
    loader.error(); /* the caller's second call frees the text */
    pthread_setcancelstate(cancel_state, NULL);
    if (!has_handler_due(injection))
        return;
    for (size_t i = 0; i < COUNT_OF(injection->if_handled) && injection->if_handled[i].address; i++)
        memcpy((void *)(uintptr_t)injection->if_handled[i].address, &injection->if_handled[i].value,
               sizeof injection->if_handled[i].value);
}
