/* I/O amid threads, signals and cancellation. The argument chooses. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "say.h"

#define RECORDS 1000

static int shared_fd = -1, ends[2];
static FILE *shared_stream;
static volatile sig_atomic_t ticks;

static void *write_records(void *unused)
{
    int fd = shared_fd >= 0 ? shared_fd : open("records", O_WRONLY | O_APPEND);
    char record[32];

    for (int i = 0; i < RECORDS; i++) {
        snprintf(record, sizeof record, "%9ld %5d\n", syscall(SYS_gettid), i);
        assert(shared_stream ? fwrite(record, 16, 1, shared_stream) : write(fd, record, 16) == 16);
    }
    return unused;
}

static void share(const char *how)
{
    int fd = open("records", O_WRONLY | O_CREAT | O_TRUNC, 0600), status;
    pthread_t threads[3];

    shared_fd = strcmp(how, "append") != 0 ? fd : -1;
    shared_stream = !strcmp(how, "stream") ? fdopen(fd, "w") : NULL;
    if (!shared_stream && !fork()) {
        write_records(NULL);
        _exit(0);
    }
    for (int i = 0; i < 3; i++)
        assert(!pthread_create(&threads[i], NULL, write_records, NULL));
    for (int i = 0; i < 3; i++)
        assert(!pthread_join(threads[i], NULL));
    assert(shared_stream || (wait(&status) > 0 && !status));
}

static void *wait_for_input(void *stream)
{
    char line[8];

    pthread_cancel(pthread_self());
    assert(stream ? !fgets(line, sizeof line, stream) : !read(ends[0], line, 1));
    return NULL;
}

static void cancel(void)
{
    FILE *streams[2] = {NULL};
    pthread_t thread;
    void *result;

    EXPECT(!pipe(ends) && (streams[1] = fdopen(ends[0], "r")), "fdopen pipe");
    for (int i = 0; i < 2; i++) {
        assert(!pthread_create(&thread, NULL, wait_for_input, streams[i]));
        EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED, "%s pipe error=-1",
               i ? "fgets" : "read");
    }
    assert(!ftrylockfile(streams[1]));
}

/* With musl, a stream's calls are no cancellation points. */
static void cancel_read(void)
{
    pthread_t thread;

    assert(!pipe(ends) && !pthread_create(&thread, NULL, wait_for_input, NULL));
    assert(!pthread_join(thread, NULL));
}

static void on_tick(int number)
{
    int saved = errno, fd = open("ticks", O_WRONLY | O_CREAT | O_APPEND, 0600);

    ticks += write(fd, &number, 1) == 1 && !close(fd);
    errno = saved;
}

static void interrupt(void)
{
    FILE *stream = fopen("letters", "w");

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (long count = 0; ticks < 200; count++)
        assert(count % 500 ? fputc('a', stream) == 'a' : fwrite("b", hidden(1), 1, stream));
    signal(SIGALRM, SIG_IGN);
}

static sigjmp_buf timed_out;
static sem_t semaphore;

static void give_up(int number)
{
    siglongjmp(timed_out, number);
}

/* Interrupts the first thread once it sleeps. No call here is traced. */
static void *interrupt_sleep(void *unused)
{
    char status[256] = "";

    while (!strstr(status, ") S ")) {
        long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY);

        assert(syscall(SYS_read, fd, status, sizeof status - 1) > 0 && !syscall(SYS_close, fd));
        sched_yield();
    }
    syscall(SYS_tgkill, getpid(), getpid(), SIGALRM);
    return unused;
}

static void block(int way, FILE *stream)
{
    char byte;

    if (way == 2)
        sem_wait(&semaphore);
    else
        assert(way ? fscanf(stream, "%c", &byte) : read(ends[0], &byte, 1));
}

static void *try_stream(void *stream)
{
    return ftrylockfile(stream) ? NULL : stream;
}

static void time_out(int flags)
{
    char handler_stack[1 << 17]; /* above the calls that are left */
    static FILE *stream;
    static pthread_t thread;
    void *result;

    assert(!pipe(ends) && (stream = fdopen(ends[0], "r")) && !sem_init(&semaphore, 0, 0));
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up, .sa_flags = flags}, NULL);
    for (volatile int way = 0; way < 3; way++) {
        if (!sigsetjmp(timed_out, 1) && !pthread_create(&thread, NULL, interrupt_sleep, NULL))
            block(way, stream);
        assert(!pthread_join(thread, NULL));
    }
    sem_post(&semaphore);
    assert(!pthread_create(&thread, NULL, try_stream, stream) && !pthread_join(thread, &result));
    printf("%s\n", result ? "free" : "locked");
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void pause_and_reuse(void)
{
    int fd = open("before", O_WRONLY | O_CREAT, 0600);

    SAY("open before");
    EXPECT(write(fd, "ab", 2) == 2, "write before offset=0 bytes=2");
    assert(!raise(SIGUSR2) && !close(fd) && open("after", O_WRONLY | O_CREAT, 0600) == fd);
    assert(write(fd, "ab", 2) == 2 && !raise(SIGUSR2));
    EXPECT(write(fd, "c", 1) == 1, "write after offset=2 bytes=1");
}

static void print_many(void)
{
#define FORMAT "%d %s %.1f %d %d %d %d %.1Lf %*d %g %g %g %g %g %g %g %g %g\n"
#define VALUES 1, "two", 3.0, 4, 5, 6, 7, 8.0L, 2, 9, 1., 2., 3., 4., 5., 6., 7., 8., 9.
    printf(FORMAT FORMAT FORMAT, VALUES, VALUES, VALUES);
    assert(write(dup2(open("file", O_WRONLY | O_CREAT, 0600), 8), "a", 1) == 1);
}

int main(int argc, char **argv)
{
    assert(argc > 1);
    if (!strcmp(argv[1], "share"))
        share(argv[2]);
    else if (!strcmp(argv[1], "cancel"))
        cancel();
    else if (!strcmp(argv[1], "cancel_read"))
        cancel_read();
    else if (!strcmp(argv[1], "interrupt"))
        interrupt();
    else if (!strcmp(argv[1], "jump"))
        time_out(argc > 2 ? SA_ONSTACK : 0);
    else if (!strcmp(argv[1], "pause"))
        pause_and_reuse();
    else
        print_many();
    return 0;
}
