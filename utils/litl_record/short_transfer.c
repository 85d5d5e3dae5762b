/* Has a thread finish a transfer that the stop has cut short. Untraced, it would have waited for
 * the whole, and many programs count on that. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "utils/litl_record/divert.h"

#define MEMORY_DEVICES 1 /* the major number of /dev/zero and /dev/urandom */

struct transfer {
    enum { IN_BUFFER, IN_VECTOR, IN_MESSAGE } form;
    bool writes;
    uint64_t flags;
};

static bool describe(const struct system_call *call, struct transfer *transfer)
{
    long number = call->number;

    transfer->writes = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
                       number == SYS_sendmsg;
    if (number == SYS_sendmsg || number == SYS_recvmsg)
        transfer->form = IN_MESSAGE, transfer->flags = call->arguments[2];
    else if (number == SYS_sendto || number == SYS_recvfrom)
        transfer->flags = call->arguments[3];
    else if (number == SYS_writev || number == SYS_readv)
        transfer->form = IN_VECTOR;
    else
        return number == SYS_write || number == SYS_read;
    return true;
}

/* A datagram is as short as it is. */
static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";

    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (!strncmp(protocol, "TCP", 3) || !strcmp(protocol, "UNIX-STREAM"));
}

static const char *path_of_file(const struct stopped_thread *thread)
{
    static char path[64];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", thread->tid, (int)thread->call.arguments[0]);
    return path;
}

static bool waits_for_all(const struct stopped_thread *thread, const struct transfer *transfer)
{
    const char *path = path_of_file(thread);
    struct stat status;

    if (stat(path, &status) || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
        return false;
    if (transfer->writes)
        return true;
    if (S_ISCHR(status.st_mode))
        return major(status.st_rdev) == MEMORY_DEVICES;
    return (transfer->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && is_stream_socket(path);
}

static bool fetch(pid_t tid, const void *address, void *to, size_t size)
{
    return process_vm_readv(tid, &(struct iovec){to, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* Makes the message's parts those that are left, in the image. False if none is. */
static bool skip_parts(const struct stopped_thread *thread, struct msghdr *message,
                       struct stack_image *image)
{
    static struct iovec parts[UIO_MAXIOV];
    size_t first = 0, count = message->msg_iovlen, done = (size_t)thread->result;

    if (count > COUNT_OF(parts) ||
        !fetch(thread->tid, message->msg_iov, parts, count * sizeof *parts))
        return false;
    for (; first < count && parts[first].iov_len <= done; first++)
        done -= parts[first].iov_len;
    if (first == count)
        return false;
    parts[first] =
        (struct iovec){(char *)parts[first].iov_base + done, parts[first].iov_len - done};
    /* The first part has carried the ancillary data. */
    *message = (struct msghdr){.msg_iovlen = count - first};
    if (image)
        message->msg_iov =
            (struct iovec *)stack_image_push(image, parts + first, (count - first) * sizeof *parts);
    return true;
}

static bool skip_bytes(uint64_t *buffer_and_size, uint64_t done)
{
    buffer_and_size[0] += done;
    return (buffer_and_size[1] -= MIN(done, buffer_and_size[1]));
}

static bool skip_done(const struct stopped_thread *thread, uint64_t *arguments,
                      struct stack_image *image)
{
    struct msghdr message = {.msg_iov = (struct iovec *)arguments[1], .msg_iovlen = arguments[2]};
    struct transfer transfer = {0};

    if (thread->call.number == SYS_getrandom)
        return skip_bytes(arguments, (uint64_t)thread->result);
    /* The kernel has moved the offset on. Into a pipe, it sends only what fits. */
    if (thread->call.number == SYS_sendfile)
        return is_stream_socket(path_of_file(thread)) &&
               (arguments[3] -= MIN((uint64_t)thread->result, arguments[3]));
    if (!describe(&thread->call, &transfer) || !waits_for_all(thread, &transfer))
        return false;
    if (transfer.form == IN_BUFFER)
        return skip_bytes(arguments + 1, (uint64_t)thread->result);
    if ((transfer.form == IN_MESSAGE &&
         !fetch(thread->tid, (const void *)arguments[1], &message, sizeof message)) ||
        !skip_parts(thread, &message, image))
        return false;
    if (transfer.form == IN_VECTOR)
        arguments[1] = (uintptr_t)message.msg_iov, arguments[2] = message.msg_iovlen;
    else if (image)
        arguments[1] = stack_image_push(image, &message, sizeof message);
    return true;
}

bool short_transfer_finish(const struct stopped_thread *thread, struct stack_image *image,
                           struct injection *injection)
{
    memcpy(injection->rest_arguments, thread->call.arguments, sizeof injection->rest_arguments);
    bool is_short = thread->state == CALL_ENDED && thread->result > 0 &&
                    skip_done(thread, injection->rest_arguments, image);

    injection->rest = is_short ? (uint64_t)thread->call.number : UINT64_MAX;
    return is_short;
}

#endif
