/* Starts a program that runs under a sanitizer again, without our libraries.
 *
 * A sanitizer owns the allocator and must see every call, so it does not start, or crashes, behind
 * our hooks. It starts before any constructor. The only code of ours that runs earlier is the
 * resolver of an indirect function, while the loader relocates. There, every symbol has been looked
 * up and nothing has run, so an exec repeats nothing. That holds however the process came by our
 * library or by the sanitizer's.
 *
 * The sanitizer also wraps the C library's functions, and is not ready. So this calls none of them,
 * and does nothing that the compiler would turn into a call. */
#include "config.h"

#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/journal.h"
#include "preload/runtime/preload_list.h"
#include "record/preload.h"

/* Code that is itself built with a sanitizer cannot run that early. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

extern void *__libc_stack_end;

#define WEAK __attribute__((weak))
extern WEAK char __asan_init, __hwasan_init, __lsan_init, __msan_init, __tsan_init, __memprof_init;

/* Failures are negative. Where it can, this avoids syscall too, which a library may wrap. */
static long enter_kernel(long number, long first, long second, long third, long fourth)
{
#if defined(__x86_64__) && !defined(__ILP32__)
    register long r10 __asm__("r10") = fourth;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x0 __asm__("x0") = first, x1 __asm__("x1") = second, x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth, x8 __asm__("x8") = number;

    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
    return x0;
#else
    /* Calls through the PLT may not have been bound yet. */
    static long (*const volatile function)(long, ...) = syscall;

    return function(number, first, second, third, fourth);
#endif
}

#define FIRST_FIVE(number, a, b, c, d, ...) number, (long)(a), (long)(b), (long)(c), (long)(d)
#define system_call(...) enter_kernel(FIRST_FIVE(__VA_ARGS__, 0, 0, 0, 0, 0))

struct process {
    char **arguments, **entries;
    const ElfW(Phdr) * headers;
    size_t header_count;
    const char *path;
    bool has_interpreter; /* false if the loader was run as the command */
};

/* What the kernel left on the first stack. */
static bool find_process(struct process *process)
{
    /* A program may have a copy of the variable, as Node.js does, which is filled in later. */
    uintptr_t count = __libc_stack_end ? *(const uintptr_t *)__libc_stack_end : 0;
    char **entry;

    if (!count || count > INT32_MAX >> 8)
        return false;
    process->arguments = (char **)__libc_stack_end + 1;
    if (process->arguments[count])
        return false;
    for (entry = process->entries = process->arguments + count + 1; *entry;)
        entry++;
    for (const ElfW(auxv_t) *item = (const void *)(entry + 1); item->a_type; item++)
        if (item->a_type == AT_PHDR)
            process->headers = (const void *)item->a_un.a_val;
        else if (item->a_type == AT_PHNUM)
            process->header_count = item->a_un.a_val;
        else if (item->a_type == AT_EXECFN)
            process->path = (const char *)item->a_un.a_val;
        else if (item->a_type == AT_BASE)
            process->has_interpreter = item->a_un.a_val;
    return process->headers && process->path;
}

/* GCC's static runtimes export none of their own names. They show as a program that starts from a
 * .preinit_array and defines these functions, which each sanitizer wraps. */
static bool has_static_runtime(const struct process *process)
{
    static void (*const volatile wrapped[])(void) = {
        (void (*)(void))sigaction, (void (*)(void))strerror, (void (*)(void))pthread_create};
    const ElfW(Phdr) *end = process->headers + process->header_count;
    const ElfW(Dyn) *entry = NULL;
    uintptr_t bias = 0;
    size_t defined = 0;

    for (const ElfW(Phdr) *header = process->headers; header < end; header++) {
        if (header->p_type == PT_PHDR)
            bias = (uintptr_t)process->headers - header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            entry = (const void *)(bias + header->p_vaddr);
        for (size_t i = 0; header->p_type == PT_LOAD && i < COUNT_OF(wrapped); i++)
            defined += (uintptr_t)wrapped[i] - bias - header->p_vaddr < header->p_memsz;
    }
    for (; defined == COUNT_OF(wrapped) && entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_PREINIT_ARRAY)
            return true;
    return false;
}

static bool is_sanitized(const struct process *process)
{
    return &__asan_init || &__hwasan_init || &__lsan_init || &__msan_init || &__tsan_init ||
           &__memprof_init || has_static_runtime(process);
}

static const char *find_value(const struct process *process, const char *start)
{
    const char *value = NULL;

    for (char **entry = process->entries; *entry && !value; entry++)
        value = text_after(*entry, start);
    return value;
}

/* Reads the start of a file, and gives its size. */
static long read_start(const char *path, volatile char *to, size_t size)
{
    long fd = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long count = fd < 0 ? 0 : system_call(SYS_read, fd, to, size);

    if (fd >= 0)
        system_call(SYS_close, fd);
    return count;
}

/* Its parent has announced the program, so without this record only the reason is lacking. */
static void tell_journal(const char *folder)
{
    static struct journal_record record = {.size = JOURNAL_HEAD_SIZE, .type = JOURNAL_SANITIZED};
    static struct rlimit64 limit;
    static struct timespec now;

    system_call(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &now);
    record.time = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    record.pid = (uint32_t)system_call(SYS_getpid);
    record.check = journal_check(&record, "");
    long place = system_call(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
    long fd = system_call(SYS_openat, place, JOURNAL_NAME, O_WRONLY | O_APPEND);
    long size = system_call(SYS_lseek, fd, 0L, SEEK_END);
    /* A write at the limit would raise SIGXFSZ, and others append too. */
    if (size >= 0 && !system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) &&
        limit.rlim_cur > (uint64_t)size + sizeof(struct journal_reserve))
        system_call(SYS_write, fd, &record, (size_t)record.size);
    system_call(SYS_close, fd);
    system_call(SYS_close, place);
}

/* The loader has taken its own arguments off the stack. Old kernels give only one page of them. */
static void exec_loader(const struct process *process)
{
    static char text[4096];
    char *arguments[256];
    long size = read_start("/proc/self/cmdline", text, sizeof text), at = 0;
    size_t count = 0;

    for (; at < size && count + 1 < COUNT_OF(arguments); count++)
        for (arguments[count] = text + at; at < size && ((volatile char *)text)[at++];)
            continue;
    arguments[count] = NULL;
    if (size > 0 && size < (long)sizeof text && at == size)
        system_call(SYS_execve, "/proc/self/exe", arguments, process->entries);
}

/* The path keeps the process's name. A script's will not do: the arguments are its interpreter's.
 */
static void exec_again(const struct process *process)
{
    char first = 0;

    if (!process->has_interpreter) {
        exec_loader(process);
        return;
    }
    if (read_start(process->path, &first, 1) == 1 && first == ELFMAG0)
        system_call(SYS_execve, process->path, process->arguments, process->entries);
    system_call(SYS_execve, "/proc/self/exe", process->arguments, process->entries);
}

static void leave_if_sanitized(void)
{
    static const char warning[] =
        "litl: this program runs under a sanitizer, so it is not traced\n";
    static struct process process;
    bool was_preloaded = false;

    if (!find_process(&process) || !is_sanitized(&process))
        return;
    for (char **entry = process.entries; *entry; entry++) {
        char *list = (char *)text_after(*entry, PRELOAD);

        was_preloaded |= list && preload_list_remove_ours(list);
    }
    if (!was_preloaded)
        return;
    const char *folder = find_value(&process, RECORD_FOLDER_VARIABLE "=");
    if (folder)
        tell_journal(folder);
    else
        system_call(SYS_write, STDERR_FILENO, warning, sizeof warning - 1);
    exec_again(&process);
}

static void do_nothing(void)
{
}

__attribute__((used)) static void (*resolve_early(void))(void)
{
    leave_if_sanitized();
    return do_nothing;
}

__attribute__((visibility("hidden"), ifunc("resolve_early"))) void sanitizer_check(void);

/* Taking its address makes the loader call the resolver. */
__attribute__((used)) static void (*const volatile reference)(void) = sanitizer_check;

#endif
