/* I/O amid threads, signals and cancellation. The argument chooses. */
#include <pthread.h>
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
    printf("%d %s %.1f %d %d %d %d %.1Lf %*d %g %g %g %g %g %g %g %g %g\n", 1, "two", 3.0, 4, 5, 6,
           7, 8.0L, 2, 9, 1., 2., 3., 4., 5., 6., 7., 8., 9.);
    assert(write(dup2(open("file", O_WRONLY | O_CREAT, 0600), 8), "a", 1) == 1);
}

int main(int argc, char **argv)
{
    assert(argc > 1);
    if (!strcmp(argv[1], "share"))
        share(argv[2]);
    else if (!strcmp(argv[1], "cancel"))
        cancel();
    else if (!strcmp(argv[1], "interrupt"))
        interrupt();
    else if (!strcmp(argv[1], "pause"))
        pause_and_reuse();
    else
        print_many();
    return 0;
}
