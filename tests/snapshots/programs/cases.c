/* Ways to come to a snapshot, and awkward states for its threads. Usage: cases CASE */
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <ucontext.h>

static void plain(void)
{
    make_pair();
}

NOINLINE void leave_by(void (*leave)(int))
{
    make_pair();
    void *volatile block = SHOW(make("the frame that leaves", "stack of thread %d"));
    leave(!block);
}

static void deep_exit(void)
{
    leave_by(exit);
}

static void bare_exit(void)
{
    leave_by(_exit);
}

static void *run_deep_exit(NO_ARGUMENT)
{
    deep_exit();
    return NULL;
}

static void thread_exit(void)
{
    void *volatile block = SHOW(make("the thread that stays", "stack of thread %d"));

    start_thread(run_deep_exit, NULL);
    free(block);
}

static void *outlive(void *first)
{
    pthread_join((pthread_t)first, NULL);
    return run_deep_exit(NULL);
}

static void first_thread_ends(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

/* The signal comes from outside, while this waits for a line. */
static void wait_for_line(void)
{
    char letter;

    make_pair();
    close(creat("ready", 0600));
    require(read(STDIN_FILENO, &letter, 1) == 1);
}

static void several(void)
{
    for (int i = 1; i <= 3; i++) {
        void **node = malloc(1000);

        *node = a_global;
        litl_heap_name(a_global = node, "node", 0);
        require(i == 2 ? !raise(SIGUSR1) : litl_snapshot() == i);
    }
}

struct state {
    sigset_t mask, pending;
    void (*handlers[NSIG])(int);
    int free_fd, cancel_state;
};

static void note_state(struct state *state)
{
    struct sigaction action;

    memset(state, 0, sizeof *state);
    pthread_sigmask(SIG_BLOCK, NULL, &state->mask);
    sigpending(&state->pending);
    for (int i = 1; i < NSIG; i++)
        state->handlers[i] = sigaction(i, NULL, &action) ? NULL : action.sa_handler;
    close(state->free_fd = dup(STDIN_FILENO));
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state->cancel_state);
}

static int line[2];

static void *read_through_snapshot(NO_ARGUMENT)
{
    sigset_t before = {0}, after = {0};
    char letter;

    pthread_sigmask(SIG_BLOCK, NULL, &before);
    errno = ENOTTY;
    ready_count++;
    require(read(line[0], &letter, 1) == 1 && errno == ENOTTY);
    pthread_sigmask(SIG_BLOCK, NULL, &after);
    require(!memcmp(&before, &after, sizeof after));
    return NULL;
}

static void on_own_signal(int number)
{
    _exit(number);
}

static void unchanged(void)
{
    struct state before, after;
    sigset_t some;

    sigemptyset(&some);
    sigaddset(&some, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &some, NULL);
    signal(SIGRTMAX, on_own_signal);
    require(!pipe(line));
    pthread_t thread = start_thread(read_through_snapshot, NULL);
    printf("before ");
    note_state(&before);
    errno = EDOM;
    require(litl_snapshot() == 1 && !raise(SIGUSR1) && litl_snapshot() == 3 && errno == EDOM);
    note_state(&after);
    require(!memcmp(&before, &after, sizeof after) && write(line[1], "", 1) == 1);
    pthread_join(thread, NULL);
    puts("after");
}

static void no_descriptors(void)
{
    const size_t page = (size_t)getpagesize();
    int fd = open("short", O_RDWR | O_CREAT, 0600);
    struct rlimit limit;

    require(!ftruncate(fd, (off_t)page));
    char *file = mmap(NULL, 64 * page, WRITABLE, MAP_SHARED, fd, 0);
    *(void **)(file + page - 8) = SHOW(make("before a file's end", "a mapping of the program"));
    make_pair();
    getrlimit(RLIMIT_NOFILE, &limit);
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max}));
    require(litl_snapshot() == -EMFILE && !setrlimit(RLIMIT_NOFILE, &limit));
    require(litl_snapshot() > 0);
}

static volatile bool is_done;

static void *block_all(NO_ARGUMENT)
{
    void *volatile block = SHOW(make("a deaf thread's stack", "stack of thread %d"));
    sigset_t all, pending;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (ready_count++; !is_done;)
        continue;
    require(!sigpending(&pending) && sigisemptyset(&pending));
    return block;
}

static void *wait_for_any(NO_ARGUMENT)
{
    void *volatile block = SHOW(make("a waiting thread's stack", "stack of thread %d"));
    sigset_t all;
    int number;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    ready_count++;
    require(!sigwait(&all, &number) && number == SIGUSR2);
    return block;
}

static void deaf(void)
{
    pthread_t busy = start_thread(block_all, NULL), waiting = start_thread(wait_for_any, NULL);

    make_pair();
    require(litl_snapshot() == 1);
    is_done = true;
    pthread_kill(waiting, SIGUSR2);
    pthread_join(busy, NULL);
    pthread_join(waiting, NULL);
}

static void spin(void)
{
    for (ready_count++; !is_done;)
        continue;
}

static char *map_above_guard(size_t size)
{
    const size_t guard = 64 << 10;
    char *memory = map(guard + size, WRITABLE, MAP_PRIVATE);

    require(!mprotect(memory, guard, PROT_NONE));
    return memory + guard;
}

/* Like a goroutine's, the fibre's stack has no room for a signal's frame. */
static void *spin_on_tiny_stack(NO_ARGUMENT)
{
    const size_t size = 32 << 10;
    ucontext_t home, fibre;

    require(!sigaltstack(&(stack_t){map_above_guard(size), 0, size}, NULL));
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){map_above_guard(512), 0, 512};
    fibre.uc_link = NULL;
    makecontext(&fibre, spin, 0);
    swapcontext(&home, &fibre);
    return NULL;
}

static void tiny_stack(void)
{
    pthread_t thread = start_thread(spin_on_tiny_stack, NULL);

    make_pair();
    require(litl_snapshot() == 1);
    pthread_kill(thread, SIGUSR1);
    /* The numbers skip one once the signal has brought its own. */
    for (int number = 2; litl_snapshot() == number; number++)
        usleep(10000);
}

static void small_signal_stack(void)
{
    const size_t size = 6 << 10;

    require(!sigaltstack(&(stack_t){map_above_guard(size), 0, size}, NULL));
    make_pair();
    raise(SIGUSR1);
    raise(SIGUSR1);
}

/* Since it cannot be stopped, it forks in the middle of snapshots. */
static void *fork_all_along(NO_ARGUMENT)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (ready_count++; !is_done; usleep(20000)) {
        pid_t child = fork();

        if (!child)
            _exit(realloc(a_global, 5000) ? litl_snapshot() - 1 : 1);
        expect_success(child);
    }
    return NULL;
}

static void fork_amid(void)
{
    pthread_t thread = start_thread(fork_all_along, NULL);

    make_pair();
    for (int i = 1; i <= 2; i++)
        require(litl_snapshot() == i);
    is_done = true;
    pthread_join(thread, NULL);
}

static void vforked(void)
{
    make_pair();
    for (int i = 0; i < 2; i++) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

        if (!child)
            _exit(i && execl("/no/such/program", "", NULL) != -1);
        expect_success(child);
    }
    require(execl("/no/such/program", "", NULL) == -1 && litl_snapshot() == 1);
}

/* It sees the start of the second snapshot in the file's size. */
static void *kill_on_growth(NO_ARGUMENT)
{
    int fd = open("run.litl", O_RDONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (ready_count++; lseek(fd, 0, SEEK_END) < size + (256 << 10);)
        continue;
    kill(getpid(), SIGKILL);
    return NULL;
}

static void killed(void)
{
    const size_t count = 4 << 20;

    make_pair();
    require(litl_snapshot() == 1);
    void **words = (void **)map(count * sizeof *words, WRITABLE, MAP_PRIVATE);
    for (size_t i = 0; i < count; i++)
        words[i] = words;
    start_thread(kill_on_growth, NULL);
    litl_snapshot();
    rest();
}

static void result(void)
{
    litl_heap_name(a_global = malloc(8), "name", 0);
    int number = litl_snapshot();
    puts(number == -ENODATA ? "ENODATA" : number == -ENOTSUP ? "ENOTSUP" : number ? "taken" : "0");
}

static void paused(void)
{
    require(litl_snapshot() == -ENODATA && !raise(SIGUSR1) && !raise(SIGUSR2));
    make_pair();
    require(litl_snapshot() == 1);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(plain),
                                              CASE(deep_exit),
                                              CASE(bare_exit),
                                              CASE(thread_exit),
                                              CASE(first_thread_ends),
                                              CASE(wait_for_line),
                                              CASE(several),
                                              CASE(unchanged),
                                              CASE(no_descriptors),
                                              CASE(deaf),
                                              CASE(tiny_stack),
                                              CASE(small_signal_stack),
                                              CASE(fork_amid),
                                              CASE(vforked),
                                              CASE(killed),
                                              CASE(result),
                                              CASE(paused),
                                              {0}};

    return run_case(cases, argc, argv);
}
