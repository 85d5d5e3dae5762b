/* Uses known amounts of CPU time in known places. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <threads.h>

#include "litl.h"
#include "work.h"

#define SPINNER(name)                \
    static KEEP void name(double ms) \
    {                                \
        spin(ms);                    \
    }
SPINNER(seventy)
SPINNER(twenty)
SPINNER(ten)
SPINNER(before)
SPINNER(during)
SPINNER(after)

static void tell_clock(void)
{
    printf("clock %ld %.0f\n", syscall(SYS_gettid), cpu_ms());
    fflush(stdout);
}

static void shares(void)
{
    for (int round = 0; round < 2; round++) {
        seventy(280);
        twenty(80);
        ten(40);
    }
    tell_clock();
}

static void has_perf(void)
{
    struct perf_event_attr settings = {PERF_TYPE_SOFTWARE, sizeof settings, .exclude_kernel = 1};

    CHECK(syscall(SYS_perf_event_open, &settings, 0, -1, -1, 0) >= 0);
}

static KEEP void read_zeros(void)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);

    FOR_CPU_MS(200)
    CHECK(read(fd, zeros, sizeof zeros) == sizeof zeros);
}

static void kernel(void)
{
    before(100);
    read_zeros();
    after(100);
    tell_clock();
}

static void *posix_thread(void *argument)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    spin(100);
    tell_clock();
    pthread_exit(argument);
}

static int c11_thread(void *unused)
{
    (void)unused;
    spin(100);
    tell_clock();
    return 7;
}

static void *deaf_thread(void *argument)
{
    block_by_system_call(SIG_BLOCK);
    spin(100);
    tell_clock();
    return argument;
}

static void threads(void)
{
    thrd_t thread;
    int result;

    CHECK(thrd_create(&thread, c11_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 7);
    run_thread(posix_thread, NULL);
    run_thread(deaf_thread, NULL);
    pid_t child = fork();
    if (!child) {
        during(100);
        tell_clock();
        _exit(0);
    }
    wait_for_success(child);
}

static void on_timer(union sigval fd)
{
    spin(100);
    CHECK(write(fd.sival_int, "", 1) == 1);
}

/* The C library starts this thread itself, and installs its handler of our signal as it does. */
static void library_thread(void)
{
    int ends[2];
    timer_t timer;

    CHECK(!pipe(ends));
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = ends[1]};
    event.sigev_notify_function = on_timer;
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    CHECK(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    after(100);
}

static void *sleeping_thread(void *argument)
{
    printf("sleeper %ld\n", syscall(SYS_gettid));
    usleep(200000);
    return argument;
}

static void sleeping(void)
{
    run_thread(sleeping_thread, NULL);
    after(40);
}

static void killed(void)
{
    before(100);
    raise(SIGKILL);
}

static void paused(void)
{
    before(100);
    litl_pause();
    during(100);
    read_zeros();
    litl_resume();
    after(100);
}

static void failed_exec(void)
{
    before(100);
    CHECK(execl("./missing", "missing", NULL) < 0 && errno == ENOENT);
    after(100);
}

/* The plugin is this file. */
void in_plugin(void);
void in_plugin(void)
{
    spin(100);
}

static void plugin(void)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);

    CHECK(library);
    ((void (*)(void))dlsym(library, "in_plugin"))();
    CHECK(!dlclose(library));
}

/* Its rows of unwind data change at almost every instruction. */
void in_assembly(long rounds);
#ifdef __x86_64__
__asm__(".text\n.type in_assembly, @function\nin_assembly: .cfi_startproc\n"
        "push %rbp\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %rbp, 0\n"
        "1: push %rdi\n.cfi_adjust_cfa_offset 8\nmov %rdi, %rbp\n"
        "sub $4096, %rsp\n.cfi_adjust_cfa_offset 4096\nadd $4096, %rsp\n"
        ".cfi_adjust_cfa_offset -4096\npop %rdi\n.cfi_adjust_cfa_offset -8\ndec %rdi\njnz 1b\n"
        "pop %rbp\n.cfi_adjust_cfa_offset -8\n.cfi_restore %rbp\nret\n"
        ".cfi_endproc\n.size in_assembly, . - in_assembly");
#else
KEEP void in_assembly(long rounds)
{
    while (rounds--)
        __asm__ volatile("");
}
#endif

/* Nearly all prologue and epilogue. */
static KEEP void saves_registers(void)
{
    __builtin_unwind_init();
    __asm__ volatile("");
}

#define REPEAT(count)                 \
    for (int i = 0; i < (count); i++) \
    __asm__ volatile("")

static KEEP void one_line(void)
{
    REPEAT(200000); /* the hot line */
}

static KEEP void caller(void)
{
    struct timespec now;

    in_assembly(20000);
    one_line();
    for (int i = 0; i < 20000; i++) {
        saves_registers();
        CHECK(labs(-i) == i);
    }
    for (int i = 0; i < 2000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void places(void)
{
    FOR_CPU_MS(600)
    caller();
}

/* Reading its clock lets the kernel end a thread's turn before any tick has met it. */
static void *short_turns(void *argument)
{
    FOR_CPU_MS(300)
    REPEAT(200000);
    return argument;
}

static void *long_turns(void *argument)
{
    spin(300);
    return argument;
}

static void one_processor(void)
{
    pthread_t threads[2];
    cpu_set_t one = {0};

    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_setaffinity(0, sizeof one, &one));
    CHECK(!pthread_create(&threads[0], NULL, short_turns, NULL));
    CHECK(!pthread_create(&threads[1], NULL, long_turns, NULL));
    CHECK(!pthread_join(threads[0], NULL) && !pthread_join(threads[1], NULL));
}

static void stubs(void)
{
    FOR_CPU_MS(300)
    for (int i = 0; i < 100000; i++)
        CHECK(labs(-i) == i);
}

MAIN(CASE(one_processor), CASE(stubs), CASE(shares), CASE(has_perf), CASE(kernel), CASE(threads),
     CASE(library_thread), CASE(sleeping), CASE(killed), CASE(paused), CASE(failed_exec),
     CASE(plugin), CASE(places))
