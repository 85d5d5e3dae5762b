/* Files, threads and the process. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/counter.h"
#include "base/filesystem.h"
#include "record/sys.h"

#define ZEROS_AT_ONCE ((size_t)64 << 10)

static int write_zeros(int fd, uint64_t offset, uint64_t size)
{
    static const char zeros[4096];
    struct iovec pieces[ZEROS_AT_ONCE / sizeof zeros];

    for (uint64_t done = 0; done < size;) {
        size_t left = (size_t)MIN(size - done, ZEROS_AT_ONCE);
        int count = 0;

        for (; left; left -= pieces[count++].iov_len)
            pieces[count] = (struct iovec){(void *)zeros, MIN(left, sizeof zeros)};
        ssize_t written = pwritev(fd, pieces, count, (off_t)(offset + done));
        if (written > 0)
            done += (uint64_t)written;
        else if (!written || errno != EINTR)
            return written ? -errno : -EIO;
    }
    return 0;
}

int sys_reserve(int fd, uint64_t offset, uint64_t size)
{
#ifdef HAVE_POSIX_FALLOCATE
    /* A few pages are quicker to write: a file that is soon removed then never gets blocks. */
    if (size > ZEROS_AT_ONCE) {
        int errnum;

        /* Where the file system cannot reserve, glibc writes to each block instead. */
        do
            errnum = posix_fallocate(fd, (off_t)offset, (off_t)size);
        while (errnum == EINTR);
        return -errnum;
    }
#endif
    return write_zeros(fd, offset, size);
}

/* ext4 otherwise accounts for each block that a write adds, which is a quarter of its time. */
void sys_allocate_ahead(int fd, uint64_t offset, uint64_t size)
{
#if defined(HAVE_POSIX_FALLOCATE) && defined(FALLOC_FL_KEEP_SIZE)
    if (filesystem_is_ext(fd))
        (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
#else
    (void)fd, (void)offset, (void)size;
#endif
}

bool sys_thread_is_gone(uint32_t tid)
{
    return syscall(SYS_tgkill, getpid(), tid, 0) && errno == ESRCH;
}

void sys_thread_name(char name[16])
{
    if (prctl(PR_GET_NAME, name))
        name[0] = '\0';
}

bool sys_on_signal_stack(void)
{
    int saved = errno;
    stack_t stack;
    bool on = sigaltstack(NULL, &stack) || stack.ss_flags & SS_ONSTACK;

    errno = saved;
    return on;
}

void sys_random(void *bytes, size_t size)
{
    enum { DO_NOT_BLOCK = 1 };
    struct timespec now;

    if (syscall(SYS_getrandom, bytes, size, DO_NOT_BLOCK) == (long)size)
        return;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t state = hash_bytes(counter_boot() + (uint64_t)getpid(), &now, sizeof now);
    for (size_t i = 0; i < size; i++) {
        state = hash_bytes(state, &now, sizeof now);
        ((uint8_t *)bytes)[i] = (uint8_t)(state >> 32);
    }
}

const char *sys_error_text(int errnum)
{
#ifdef HAVE_STRERRORDESC_NP
    const char *text = strerrordesc_np(errnum); /* strerror may load translations */

    return text ? text : "unknown error";
#else
    return strerror(errnum);
#endif
}

enum { FUTEX_WAIT_HERE = 128, FUTEX_WAKE_HERE = 129 };

void sys_wait(atomic_uint *word, unsigned while_equal)
{
    syscall(SYS_futex, word, FUTEX_WAIT_HERE, while_equal, NULL);
}

void sys_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_HERE, 1);
}
