/* Stops one thread after another, each for a moment, until one is at a safe point. */
#include "config.h"

#include "utils/litl_record/inject.h"

#if CAN_ATTACH

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/launcher.h"
#include "base/path.h"
#include "utils/litl_record/divert.h"
#include "utils/litl_record/libraries.h"

#define PATIENCE_NS ((int64_t)5000000000)
#define LOOK_AGAIN_NS 500000000
#define RELUCTANCE_NS 100000000
#define NOT_YET (-EAGAIN)

/* A thread that calls setuid holds a lock that dlopen needs, until all others have taken this. */
#define GLIBC_SIGSETXID 33

struct search {
    pid_t pid;
    const struct inject_paths *paths;
    struct report *report;
    struct libraries libraries;
    int64_t start;
    thread_list threads;
    VEC(struct system_call) in_vain; /* calls that were interrupted, and were no safe point */
};

static size_t code_size(void)
{
    return (size_t)(divert_code_end - divert_code);
}

static bool is_in_detour(const struct search *search, uint64_t pc)
{
    return pc - search->libraries.spare_code <= code_size();
}

uint64_t stack_image_push(struct stack_image *image, const void *data, size_t size)
{
    image->start -= size;
    uint8_t *to = image->bytes + sizeof image->bytes - (image->end - image->start);
    if (data)
        memcpy(to, data, size);
    else
        memset(to, 0, size);
    return image->start;
}

static uint64_t push_text(struct stack_image *image, const char *text)
{
    return stack_image_push(image, text, strlen(text) + 1);
}

/* Unlike ptrace, this heeds the pages' protection, and so fails at the stack's end. */
static bool write_image(pid_t tid, struct stack_image *image)
{
    size_t size = image->end - image->start;

    return process_vm_writev(tid, &(struct iovec){image->bytes + sizeof image->bytes - size, size},
                             1, &(struct iovec){(void *)image->start, size}, 1, 0) == (ssize_t)size;
}

static bool has_signal_due(pid_t tid)
{
    return (target_number(tid, "SigPnd", 16) | target_number(tid, "ShdPnd", 16)) &
           ~target_number(tid, "SigBlk", 16);
}

static bool send_on_detour(const struct search *search, const struct stopped_thread *thread,
                           bool loads)
{
    static struct stack_image image;
    const struct libraries *libraries = &search->libraries;
    struct injection injection = loads ? libraries->calls : (struct injection){0};

    if (!divert_save(thread, &image, &injection))
        return false;
    bool has_rest = short_transfer_finish(thread, &image, &injection);
    if (loads) {
        injection.library_path = push_text(&image, search->paths->library);
        injection.entry_name = push_text(&image, INJECTION_ENTRY);
        injection.request_path = push_text(&image, search->paths->request);
        injection.failure_path = push_text(&image, search->paths->failure);
    }
    injection.all_signals = ~((uint64_t)1 << (GLIBC_SIGSETXID - 1));
    injection.heeds_restart_flag = thread->state == CALL_RESTARTS;
    injection.continues_sleep = thread->state == CALL_CONTINUES;
    stack_image_push(&image, NULL, (image.start - sizeof injection) % 16);
    uint64_t address = image.start - sizeof injection;
    if (has_rest)
        injection.if_handled[0] =
            (struct injection_change){address + offsetof(struct injection, rest), UINT64_MAX};
    stack_image_push(&image, &injection, sizeof injection);
    return pwrite(libraries->memory, divert_code, code_size(), (off_t)libraries->spare_code) ==
               (ssize_t)code_size() &&
           write_image(thread->tid, &image) && !has_signal_due(thread->tid) &&
           divert_start(thread, libraries->spare_code, address);
}

/* First it mends what the stop has done to a system call, whether or not this is a safe point. */
static bool use_stop(const struct search *search, pid_t tid, const struct system_call *seen)
{
    struct stopped_thread thread = {.tid = tid};

    if (!divert_read(&thread, seen))
        return false;
    if (thread.state == CALL_ENDED && thread.result == -EINTR && thread.call.number != SYS_close)
        divert_repeat_call(&thread);
    bool is_short = short_transfer_finish(&thread, NULL, &(struct injection){0});
    bool is_waiting = is_short || thread.state >= CALL_RESTARTS;
    if (!is_in_detour(search, thread.pc) &&
        safe_point_reached(&search->libraries, &thread, is_waiting) &&
        send_on_detour(search, &thread, true))
        return true;
    if (is_short)
        send_on_detour(search, &thread, false);
    return false;
}

/* A signal that the thread was about to take stays with it until the detach, even if we die. */
static int try_thread(struct search *search, pid_t tid, const struct system_call *seen)
{
    siginfo_t stop = {0};

    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL)) {
        int errnum = errno;

        return errnum == ESRCH || strchr("ZX", target_state(tid))
                   ? NOT_YET
                   : target_explain_denial(search->pid, tid, errnum, search->report);
    }
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    while (waitid(P_PID, (id_t)tid, &stop, WEXITED | WSTOPPED | WNOWAIT | __WALL) && errno == EINTR)
        continue;
    bool is_event = stop.si_status >> 8;
    bool is_sent = stop.si_code == CLD_TRAPPED && is_event && (stop.si_status & 0xff) == SIGTRAP &&
                   use_stop(search, tid, seen);
    /* One that has ended must be released by us, or its parent never hears of it. */
    if (ptrace(PTRACE_DETACH, tid, NULL, (long)(is_event ? 0 : stop.si_status)))
        waitpid(tid, NULL, __WALL | WNOHANG);
    return is_sent ? 0 : NOT_YET;
}

enum prospect { PROSPECT_WAITING, PROSPECT_RUNNING, PROSPECT_DELICATE, PROSPECT_NONE };

/* These are begun again with their whole timeout, or finished by a second call. */
static bool is_delicate(long number)
{
    static const long numbers[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
#ifdef SYS_epoll_pwait2
        SYS_epoll_pwait2,
#endif
#ifdef SYS_io_uring_enter
        SYS_io_uring_enter,
#endif
        SYS_epoll_pwait,    SYS_rt_sigtimedwait, SYS_semtimedop, SYS_io_getevents,
        SYS_write,          SYS_writev,          SYS_sendto,     SYS_sendmsg,
        SYS_sendmmsg,       SYS_recvfrom,        SYS_recvmsg,    SYS_recvmmsg,
        SYS_sendfile,       SYS_splice,          SYS_connect,    SYS_vmsplice};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == number)
            return true;
    return false;
}

static enum prospect look_at(const struct search *search, pid_t tid, struct system_call *seen)
{
    char text[256], *at = text, state = target_state(tid);

    *seen = (struct system_call){.number = -1};
    if (state != 'R' && state != 'S')
        return PROSPECT_NONE;
    if (!launcher_read_proc(tid, "syscall", text, sizeof text) || *text == 'r' || *text == '-')
        return PROSPECT_RUNNING;
    seen->number = strtol(at, &at, 10);
    for (size_t i = 0; i < COUNT_OF(seen->arguments); i++)
        seen->arguments[i] = strtoull(at, &at, 16);
    seen->sp = strtoull(at, &at, 16);
    seen->pc = strtoull(at, &at, 16);
    for (size_t i = 0; i < search->in_vain.count; i++)
        if (!memcmp(&search->in_vain.items[i], seen, sizeof *seen))
            return PROSPECT_NONE;
    return is_in_detour(search, seen->pc) ? PROSPECT_NONE
           : is_delicate(seen->number)    ? PROSPECT_DELICATE
                                          : PROSPECT_WAITING;
}

static int try_each_thread(struct search *search)
{
    bool has_tried = false;

    target_list_threads(search->pid, &search->threads);
    for (enum prospect wanted = 0; wanted < PROSPECT_NONE; wanted++) {
        if (wanted == PROSPECT_DELICATE && has_tried && clock_now() - search->start < RELUCTANCE_NS)
            break;
        for (size_t i = 0; i < search->threads.count; i++) {
            pid_t tid = search->threads.items[i];
            struct system_call seen;

            if (look_at(search, tid, &seen) != wanted)
                continue;
            int result = try_thread(search, tid, &seen);
            if (result != NOT_YET)
                return result;
            if (wanted == PROSPECT_DELICATE && !vec_push(&search->in_vain, seen))
                return report_no_memory(search->report);
            has_tried = true;
        }
    }
    return NOT_YET;
}

static bool is_wanted(const struct attach_request *request)
{
    return request->wanted.word & ATTACH_OWNER_MASK;
}

/* The runtime would refuse too. But the other recording's CPU samples could end the sleep of a
 * thread that went to ask it. */
static int check_unrecorded(struct search *search)
{
    char name[32];

    if (!search->libraries.has_entry)
        return target_refuse(search->report, search->pid, ATTACH_IS_PRELOADED);
    target_list_threads(search->pid, &search->threads);
    for (size_t i = 0; i < search->threads.count; i++)
        if (launcher_read_proc(search->threads.items[i], "comm", name, sizeof name) &&
            !strcmp(name, ATTACH_WATCHER_NAME "\n") && search->threads.items[i] != search->pid)
            return target_refuse(search->report, search->pid, ATTACH_IS_TAKEN);
    return 0;
}

/* For a while, with one view of its libraries. A process that has just been started may be about to
 * load them, or to call exec. */
static int search_once(struct search *search, const struct attach_request *request)
{
    const char *library = search->paths->library;
    char folder[PATH_MAX], byte;

    snprintf(folder, sizeof folder, "%.*s", (int)(path_base(library) - library), library);
    struct libraries *libraries = &search->libraries;
    int result = libraries_open(libraries, search->pid, folder, code_size(), search->report);
    if (!result && libraries->has_runtime)
        result = check_unrecorded(search);
    /* A thread may still be inside a hook of the last attachment, with an id for that trace. */
    if (!result && libraries->has_runtime)
        target_await_progress(search->pid);
    search->in_vain.count = 0;
    bool can_try = !result;
    for (int64_t start = clock_now(); can_try; usleep(500)) {
        result = libraries_are_changing(libraries) ? NOT_YET : try_each_thread(search);
        can_try = result == NOT_YET && is_wanted(request) && clock_now() - start < LOOK_AGAIN_NS &&
                  pread(libraries->memory, &byte, 1, (off_t)libraries->spare_code) == 1;
    }
    libraries_close(libraries);
    return result;
}

int inject(pid_t pid, const struct inject_paths *paths, const struct attach_request *request,
           struct report *report)
{
    struct search search = {pid, paths, report, .start = clock_now()};
    int result;

    while (!(result = target_check(pid, report)) &&
           (result = search_once(&search, request)) == NOT_YET && is_wanted(request) &&
           clock_now() - search.start < PATIENCE_NS)
        usleep(1000);
    free(search.threads.items);
    free(search.in_vain.items);
    if (result != NOT_YET)
        return result;
    return target_refuse(report, pid,
                         "no thread came to a safe point, outside the allocator, the loader and "
                         "signal handlers; it is as it was, so try again");
}

#endif
