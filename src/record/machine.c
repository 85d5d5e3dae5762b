/* Decides when the topology may be looked for, and keeps it. */
#include "config.h"

#include "record/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/counter.h"
#include "base/path.h"
#include "format/layout.h"
#include "record/settings.h"
#include "record/sys.h"

static struct machine *_Atomic known;
static atomic_bool is_settled;

struct machine *machine_get(void)
{
    return known;
}

/* The variable may have come to another host, where its path means something else. */
static struct machine *read_passed(const char *path)
{
    struct stat status;

    if (stat(path, &status) || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size < sizeof(struct machine) + CHUNK_HEAD_SIZE ||
        (uint64_t)status.st_size > MAX_CHUNK_BYTES)
        return NULL;
    size_t size = (size_t)status.st_size;
    struct machine *machine = sys_alloc(size);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_sound = machine && fd >= 0 && read(fd, machine, size) == (ssize_t)size &&
                    machine->size == size && machine->boot == counter_boot() &&
                    sizeof *machine + chunk_total_size(machine->chunk) == size;

    if (fd >= 0)
        close(fd);
    if (is_sound)
        return machine;
    sys_free(machine);
    return NULL;
}

void machine_inherit(void)
{
    const char *path = settings_get(MACHINE_VARIABLE);

    if (!atomic_exchange(&is_settled, true) && path)
        known = read_passed(path);
}

/* A running handler has its own signal blocked, unless it was installed not to. */
bool machine_may_be_in_handler(const sigset_t *blocked)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (sigaction(number, NULL, &action) || (number == SIGPIPE && action.sa_handler == SIG_IGN))
            continue;
        bool is_handled = action.sa_handler != SIG_IGN &&
                          (action.sa_handler != SIG_DFL || action.sa_flags & SA_RESETHAND);
        if (is_handled && action.sa_flags & SA_NODEFER)
            return true;
        /* A handler may begin by removing itself. That leaves flags, where exec left none. */
        if ((is_handled || action.sa_flags) && sigismember(blocked, number) == 1)
            return true;
    }
    return sys_on_signal_stack();
}

static bool is_wrapped(const char *name)
{
    static const char *const homes[] = {"libc.so.", "libpthread.so.", "libdl.so."};
    void *function = dlsym(RTLD_DEFAULT, name);
    Dl_info found;

    if (!function)
        dlerror();
    if (!function || !dladdr(function, &found) || !found.dli_fname)
        return false;
    for (size_t i = 0; i < COUNT_OF(homes); i++)
        if (!strncmp(path_base(found.dli_fname), homes[i], strlen(homes[i])))
            return false;
    return true;
}

/* A tool may start its trace from a wrapper that hwloc would enter again, or from malloc in the
 * middle of the loader's work. */
static bool may_be_in_hook(void)
{
    static const char *const calls[] = {"pthread_mutex_lock",
                                        "pthread_mutex_unlock",
                                        "dlopen",
                                        "fopen",
                                        "fclose",
                                        "openat",
                                        "opendir",
                                        "read",
                                        "calloc",
                                        "realloc",
                                        "sched_getaffinity"};
    extern void *__libc_malloc(size_t size) __attribute__((weak));
    void *(*volatile own)(size_t) = __libc_malloc;
    bool has_hook = own && own != malloc;

    for (size_t i = 0; own && !has_hook && i < COUNT_OF(calls); i++)
        has_hook = is_wrapped(calls[i]);
    return has_hook;
}

void machine_look(const struct guard *guard, bool is_starting)
{
    if (is_settled || machine_may_be_in_handler(&guard->signals) ||
        (is_starting && may_be_in_hook()))
        return;
    if (!atomic_exchange(&is_settled, true))
        known = machine_discover();
}
