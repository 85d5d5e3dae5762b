/* Starts a thread with clone, on thread-local storage that the loader has laid out. */
#include "config.h"

#include "preload/runtime/raw_thread.h"

#include <errno.h>
#include <locale.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread_id.h"
#include "preload/runtime/attach_request.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/lookup.h"
#include "record/page_services.h"

#define STACK_SIZE ((size_t)256 << 10)

/* FUTEX_WAIT, FUTEX_WAKE and PR_SET_NAME; a build for musl may lack the kernel's headers. */
enum { WAIT = 0, WAKE = 1, SET_NAME = 15 };

static struct raw_thread *_Atomic started;

bool raw_thread_has_id(uint32_t tid)
{
    for (const struct raw_thread *thread = started; thread; thread = thread->next)
        if (thread->tid == tid)
            return true;
    return false;
}

void shared_word_wait(atomic_uint *word, unsigned while_equal, long milliseconds)
{
    syscall(SYS_futex, word, WAIT, while_equal,
            (long[]){milliseconds / 1000, milliseconds % 1000 * 1000000});
}

void shared_word_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, WAKE, INT32_MAX);
}

bool raw_thread_await_end(struct raw_thread *thread, long milliseconds)
{
    unsigned tid = thread->tid;

    if (tid && milliseconds)
        shared_word_wait(&thread->tid, tid, milliseconds);
    if (thread->tid)
        return false;
    /* Not for ever: a debugger may hold on to it, or another thread have its number by now. */
    for (int i = 0; i < 10000 && !syscall(SYS_tgkill, getpid(), thread->last_tid, 0); i++)
        sched_yield();
    return true;
}

#if HAS_ASSEMBLY_HOOKS

static size_t find_tid_index(void)
{
    const uint32_t *descriptor = (const uint32_t *)pthread_self(), tid = thread_id();

    for (size_t i = 2; i < 1024 / sizeof *descriptor; i += 2)
        if (descriptor[i] == tid)
            return i;
    return 0;
}

static int begin(void *context)
{
    const struct raw_thread *thread = context;

    /* Another tool may wrap a call of ours, and its locks take an owner of 0 for none. */
    if (thread->tid_index) {
        uint32_t *ids = (uint32_t *)pthread_self() + thread->tid_index;

        ids[0] = thread_id();
        ids[1] = thread->after_tid;
    }
    uselocale(LC_GLOBAL_LOCALE); /* sets the tables of ctype.h */
    syscall(SYS_prctl, SET_NAME, ATTACH_WATCHER_NAME);
    thread->run();
    /* On a return, an old glibc would end the whole process. */
    return (int)syscall(SYS_exit, 0);
}

/* The whole pages of static storage, short of the one that may have the descriptor's share of it.
 */
static struct range storage_pages(const void *pointer)
{
    void (*get_size)(size_t *, size_t *) = lookup_first("_dl_get_tls_static_info");
    size_t size = 0, alignment, page = (size_t)getpagesize();

    if (get_size)
        get_size(&size, &alignment);
    size -= MIN(size, 4096);
#ifdef __x86_64__
    uintptr_t start = (uintptr_t)pointer - size;
#else
    uintptr_t start = (uintptr_t)pointer;
#endif
    uintptr_t first = round_up(start, page), end = (start + size) & ~(page - 1);
    return (struct range){first, MAX(end, first) - first};
}

/* The loader has cleared a copy of all the program's thread-local data, which may be gigabytes. */
static void drop_zeros(struct range pages)
{
    size_t page = (size_t)getpagesize();

    for (uintptr_t at = pages.start, end = at + pages.size, first = at; at <= end; at += page) {
        if (at < end && !*(char *)at && !memcmp((char *)at, (char *)at + 1, page - 1))
            continue;
        if (at > first)
            syscall(SYS_madvise, first, at - first, MADV_DONTNEED);
        first = at + page;
    }
}

/* Gives the value of a thread pointer. A library with storage may have come since the last start.
 */
static void *renew_storage(void *old)
{
    void *(*allocate)(void *) = lookup_first("_dl_allocate_tls");
    void (*release)(void *, bool) = lookup_first("_dl_deallocate_tls");

    if (!allocate || !release)
        return NULL;
    if (old) {
        struct range pages = storage_pages(old);

        recorder.pages->remove_own((void *)pages.start, pages.size);
        release(old, true);
    }
    uintptr_t *block = allocate(NULL);
    if (block) {
        struct range pages = storage_pages(block);

        recorder.pages->add_own((void *)pages.start, pages.size);
        drop_zeros(pages);
    }
#ifdef __x86_64__
    enum { ITSELF = 0, DESCRIPTOR = 2, STACK_GUARD = 5, POINTER_GUARD = 6 };
    const uintptr_t *own = (const uintptr_t *)pthread_self();

    if (block) {
        block[ITSELF] = block[DESCRIPTOR] = (uintptr_t)block;
        block[STACK_GUARD] = own[STACK_GUARD];
        block[POINTER_GUARD] = own[POINTER_GUARD];
    }
#endif
    return block;
}

static int clone_thread(struct raw_thread *thread, bool has_own_descriptors)
{
    const int flags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                      CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;

    thread->has_own_descriptors = has_own_descriptors;
    return clone(begin, (char *)thread->stack + STACK_SIZE,
                 flags | (has_own_descriptors ? 0 : CLONE_FILES), thread, &thread->tid,
                 thread->storage, &thread->tid);
}

int raw_thread_restart(struct raw_thread *thread, void (*run)(void))
{
    uint64_t all = UINT64_MAX, before;

    if (!thread->storage)
        return ENOMEM;
    thread->run = run;
    thread->tid_index = find_tid_index();
    thread->after_tid = ((const uint32_t *)pthread_self())[thread->tid_index + 1];
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    int tid = clone_thread(thread, thread->wants_own_descriptors);
    if (tid < 0 && errno == EINVAL && thread->wants_own_descriptors)
        tid = clone_thread(thread, false);
    int errnum = tid < 0 ? errno : 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    thread->last_tid = (uint32_t)MAX(tid, 0);
    return errnum;
}

int raw_thread_start(struct raw_thread *thread, void (*run)(void))
{
    if (!thread->stack) {
        if (!(thread->stack = runtime_pages(STACK_SIZE)))
            return ENOMEM;
        for (thread->next = started;
             !atomic_compare_exchange_weak(&started, &thread->next, thread);)
            continue;
    }
    thread->storage = renew_storage(thread->storage);
    return raw_thread_restart(thread, run);
}

#else

int raw_thread_start(struct raw_thread *thread, void (*run)(void))
{
    (void)thread, (void)run;
    return ENOSYS;
}

int raw_thread_restart(struct raw_thread *thread, void (*run)(void))
{
    return raw_thread_start(thread, run);
}

#endif
