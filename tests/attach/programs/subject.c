/* A process to attach to. It does what each line of its input says, and answers with a line. Its
 * blocking calls end at SIGUSR1. Any wrong state ends it with a message. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (dprintf(1, "failed: %s\n", #condition), _exit(1)))
#define IS(word) (!strcmp(name, word))
#define BIG (1 << 20)

/* registers.c: spins until the flag is set, and gives whether its state was kept. */
int spin_with_state(volatile sig_atomic_t *flag);

extern char __libc_single_threaded __attribute__((weak));

static volatile sig_atomic_t is_signalled;
static void *volatile blocks[1000];
static void *plugin;

static void say(const char *text)
{
    CHECK(dprintf(1, "%s\n", text) > 0);
}

static void on_signal(int number)
{
    (void)number;
    is_signalled = 1;
}

static long block_in(const char *name)
{
    struct timespec long_time = {1000, 0};
    static int word;
    int ends[2], poller = epoll_create1(0);
    sigset_t other, mask;
    char byte;

    CHECK(!pipe(ends) && !sigemptyset(&other) && !sigaddset(&other, SIGWINCH));
    CHECK(!sigprocmask(SIG_SETMASK, NULL, &mask) && !sigaddset(&mask, SIGWINCH));
    return IS("read")           ? read(ends[0], &byte, 1)
           : IS("nanosleep")    ? nanosleep(&long_time, NULL)
           : IS("poll")         ? poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 1000000)
           : IS("ppoll")        ? ppoll(NULL, 0, &long_time, &mask)
           : IS("select")       ? select(0, NULL, NULL, NULL, &(struct timeval){1000, 0})
           : IS("epoll_wait")   ? epoll_wait(poller, &(struct epoll_event){0}, 1, 1000000)
           : IS("futex")        ? syscall(SYS_futex, &word, FUTEX_WAIT, 0, &long_time)
           : IS("sigtimedwait") ? sigtimedwait(&other, NULL, &long_time)
                                : pause();
}

/* With a blocked signal pending, and an error that dlerror has yet to give. */
static void keep_state_around(const char *name)
{
    sigset_t mask, now;

    CHECK(!sigemptyset(&mask) && !sigaddset(&mask, SIGIO));
    CHECK(!sigprocmask(SIG_SETMASK, &mask, NULL) && !raise(SIGIO));
    CHECK(!dlopen("/no/such/library", RTLD_NOW));
    say("begun");
    errno = EDOM;
    if (IS("spin"))
        CHECK(spin_with_state(&is_signalled) && errno == EDOM);
    else
        CHECK(block_in(name) == -1 && errno == EINTR && is_signalled);
    const char *error = dlerror();
    CHECK(error && strstr(error, "/no/such/library"));
    CHECK(!sigprocmask(SIG_SETMASK, NULL, &now) && !memcmp(&mask, &now, 8));
    CHECK(!sigpending(&now) && !memcmp(&mask, &now, 8));
}

static void transfer(const char *name, int fd)
{
    static unsigned char bytes[BIG];
    struct iovec parts[] = {{bytes, 1000}, {bytes + 1000, BIG - 2000}, {bytes + BIG - 1000, 1000}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};

    for (int i = 0; i < BIG; i++)
        bytes[i] = (unsigned char)(IS("recv") || IS("recvmsg") ? 0 : i % 251);
    FILE *file = tmpfile();
    CHECK(file && pwrite(fileno(file), bytes, BIG, 0) == BIG);
    say("begun");
    CHECK((IS("write")      ? write(fd, bytes, BIG)
           : IS("writev")   ? writev(fd, parts, 3)
           : IS("sendmsg")  ? sendmsg(fd, &message, 0)
           : IS("sendfile") ? sendfile(fd, fileno(file), NULL, BIG)
           : IS("recv")     ? recv(fd, bytes, BIG, MSG_WAITALL)
                            : recvmsg(fd, &message, MSG_WAITALL)) == BIG);
    for (int i = 0; i < BIG; i++)
        CHECK(bytes[i] == i % 251);
}

/* Blocks in a write of which nothing is done. */
static void overfill(int fd)
{
    while (send(fd, "-", 1, MSG_DONTWAIT) > 0)
        continue;
    say("begun");
    CHECK(write(fd, "whole", 5) == 5);
}

__attribute__((noinline)) static void allocate_blocks(size_t size)
{
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        free(blocks[i]);
        blocks[i] = malloc(size);
    }
}

__attribute__((noinline)) static void *burn(void *unused)
{
    struct timespec start, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 120);
    return unused;
}

static pthread_barrier_t barrier;

static void *burn_later(void *unused)
{
    pthread_barrier_wait(&barrier);
    return burn(unused);
}

static int await_signal(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    say("begun");
    while (!is_signalled)
        usleep(10000);
    return 1;
}

static void await_in_handler(int number)
{
    (void)number;
    await_signal(NULL, 0, NULL);
}

static void fill_pages(void)
{
    static char pages[64 << 20];

    say("begun");
    while (!is_signalled)
        __asm__ volatile("" : : "r"(memset(pages, 1, sizeof pages)) : "memory");
}

static void filter_calls(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}));
}

/* The child takes over the input, and the parent waits for it. */
static void fork_and_wait(void)
{
    int status;
    pid_t child = fork();

    if (!child) {
        dprintf(1, "%d\n", getpid());
        return;
    }
    CHECK(waitpid(child, &status, 0) == child && !status);
}

static void obey(const char *name, const char *word, int number)
{
    static pthread_t thread;
    stack_t signal_stack;

    if (IS("keep"))
        keep_state_around(word);
    else if (IS("transfer"))
        transfer(word, number);
    else if (IS("overfill"))
        overfill(number);
    else if (IS("allocate"))
        allocate_blocks((size_t)atoi(word));
    else if (IS("map"))
        CHECK(!munmap(mmap(NULL, 12345, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 12345));
    else if (IS("view"))
        CHECK(mmap(number ? (char *)&number - (ptrdiff_t)64 * BIG : NULL, BIG, PROT_READ,
                   MAP_PRIVATE, open(word, O_RDONLY), 0) != MAP_FAILED);
    else if (IS("file"))
        CHECK((number = creat(word, 0600)) >= 0 && write(number, "12345", 5) == 5 &&
              !close(number));
    else if (IS("load"))
        CHECK(plugin = dlopen(word, RTLD_LAZY | (number ? RTLD_DEEPBIND : 0)));
    else if (IS("call"))
        ((void (*)(void))dlsym(plugin, word))();
    else if (IS("unload"))
        CHECK(!dlclose(plugin));
    else if (IS("thread"))
        CHECK(!pthread_create(&thread, NULL, burn_later, NULL));
    else if (IS("join"))
        CHECK(pthread_barrier_wait(&barrier) <= 0 && !pthread_join(thread, NULL));
    else if (IS("burn"))
        burn(NULL);
    else if (IS("single"))
        CHECK(!&__libc_single_threaded || __libc_single_threaded);
    else if (IS("add_signal_stack"))
        CHECK(!sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL));
    else if (IS("has_no_signal_stack"))
        CHECK(!sigaltstack(NULL, &signal_stack) && !signal_stack.ss_size);
    else if (IS("loader"))
        dl_iterate_phdr(await_signal, NULL);
    else if (IS("handler"))
        CHECK(!sigaction(SIGUSR2, &(struct sigaction){.sa_handler = await_in_handler}, NULL) &&
              !raise(SIGUSR2));
    else if (IS("memset"))
        fill_pages();
    else if (IS("undumpable"))
        CHECK(!prctl(PR_SET_DUMPABLE, 0));
    else if (IS("seccomp"))
        filter_calls();
    else if (IS("setuid"))
        CHECK(!setuid(getuid()));
    else if (IS("fork"))
        fork_and_wait();
    else if (IS("exec"))
        execl("/proc/self/exe", "subject", NULL);
    else if (IS("_exit"))
        _exit(0);
    else
        CHECK(IS("exit") && (exit(0), 0));
}

int main(void)
{
    char line[4200], name[32], word[4100];

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    pthread_barrier_init(&barrier, NULL, 2);
    for (say("done"); fgets(line, sizeof line, stdin); say("done")) {
        int number = 0;

        is_signalled = 0;
        sscanf(line, "%31s %4099s %d", name, word, &number); /* NOLINT(cert-err34-c) */
        obey(name, word, number);
    }
    return 0;
}
