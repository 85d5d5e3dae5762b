/* Folders, children, commands and files for the tests. */
#include "reliability/harness.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#define HANG_SECONDS 240
#define CHILD_GAVE_UP 99

struct ledger *ledger;
static char folder[PATH_MAX], label[200];
static bool is_child, is_in_program;
static uint64_t random_state;

#define FORMAT_INTO(text, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

void give_up(const char *format, ...)
{
    char message[4096];

    FORMAT_INTO(message, format);
    if (is_child) {
        fprintf(stderr, "%s\n", message);
        _exit(CHILD_GAVE_UP);
    }
    printf("# %s%s%s\n", label, label[0] ? ": " : "", message);
    fail();
    abort();
}

void compare_numbers(uint64_t got, uint64_t wanted, const char *file, int line, const char *what)
{
    if (got != wanted)
        give_up("%s:%d: %s is %" PRId64 ", not %" PRId64, file, line, what, got, wanted);
}

void require_text(const char *text, const char *part)
{
    if (!strstr(text, part))
        give_up("\"%s\" is not in: %s", part, text);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static void empty_folder(void)
{
    if (ledger)
        munmap(ledger, sizeof *ledger);
    ledger = NULL;
    require(!nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

void label_round(const char *label_format, ...)
{
    FORMAT_INTO(label, label_format);
}

void start_round(const char *label_format, ...)
{
    FORMAT_INTO(label, label_format);
    empty_folder();
    ledger = ledger_map();
}

int harness_set_up(void **state)
{
    static const char *const settings[] = {
        "LITL_BUFFER_SIZE", "LITL_BUFFER_FLUSH",  "LITL_BUFFER_BACKING", "LITL_BUFFER_DIR",
        "LITL_COMPRESS",    "LITL_TIMING_METHOD", "LITL_THREAD_SAFETY",  "LITL_TID_RECORDING",
        "LITL_PORTABLE",    "LITL_OUTPUT"};
    const char *parent = getenv("TMPDIR");

    (void)state;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    snprintf(folder, sizeof folder, "%s/litl-test-XXXXXX", parent ? parent : "/tmp");
    require(mkdtemp(folder) && !chdir(folder) && getcwd(folder, sizeof folder));
    random_state = 1;
    start_round("%s", "");
    return 0;
}

int harness_tear_down(void **state)
{
    (void)state;
    empty_folder();
    return chdir("/") || rmdir(folder);
}

static void redirect(int fd, const char *path)
{
    int opened = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);

    require(opened >= 0 && dup2(opened, fd) == fd && !close(opened));
}

static pid_t fork_child(const char *out, const char *err)
{
    sigset_t none;

    fflush(NULL);
    pid_t child = fork();
    require(child >= 0);
    if (child)
        return child;
    is_child = true;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number < 32; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    redirect(STDOUT_FILENO, out);
    redirect(STDERR_FILENO, err);
    return 0;
}

static void wake_up(int number)
{
    (void)number;
}

static int wait_for(pid_t child)
{
    int status = 0;

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = wake_up}, NULL);
    alarm(HANG_SECONDS);
    bool has_ended = waitpid(child, &status, 0) == child;
    alarm(0);
    if (!has_ended) {
        kill(child, SIGKILL);
        give_up("a child hangs");
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static const char *text_of(const char *path, uint8_t **kept)
{
    size_t size;

    free(*kept);
    *kept = NULL;
    *kept = file_load(path, &size);
    return (const char *)*kept;
}

pid_t child_start(void (*program)(void))
{
    pid_t child = fork_child("child.out", "child.err");

    if (!child) {
        is_in_program = true;
        program();
        _exit(0);
    }
    return child;
}

int child_wait(pid_t child)
{
    static uint8_t *out;
    int status = wait_for(child);

    if (!is_child)
        require(!*text_of("child.out", &out));
    return status;
}

void child_run(void (*program)(void), int status)
{
    int got = child_wait(child_start(program));

    if (got != status)
        give_up("the child ended with %d, not %d: %s", got, status, child_stderr());
}

bool child_is_in_program(void)
{
    return is_in_program;
}

const char *child_stderr(void)
{
    static uint8_t *kept;

    return text_of("child.err", &kept);
}

size_t warning_count(void)
{
    const char *text = child_stderr();

    for (const char *line = text; *line; line += strcspn(line, "\n") + 1)
        if (strncmp(line, "litl: ", 6) != 0 || !strchr(line, '\n'))
            give_up("this is not a warning: %s", line);
    return line_count(text);
}

void kill_after(uint64_t microseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value.tv_nsec = 1 + 1000 * (long)microseconds};
    timer_t timer;

    require(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    require(!timer_settime(timer, 0, &when, NULL));
}

void sleep_forever(void)
{
    for (;;)
        pause();
}

void shell(int status, const char *format, ...)
{
    char command[2 * PATH_MAX];

    FORMAT_INTO(command, format);
    pid_t child = fork_child("shell.out", "shell.err");
    if (!child) {
        execlp("bash", "bash", "-c", "set -eo pipefail; PATH=$LITL_BUILD:$PATH; eval \"$0\"",
               command, (char *)NULL);
        _exit(127);
    }
    int got = wait_for(child);
    if (got != status)
        give_up("%s: status %d, not %d: %s", command, got, status, shell_stderr());
}

const char *shell_stdout(void)
{
    static uint8_t *kept;

    return text_of("shell.out", &kept);
}

const char *shell_stderr(void)
{
    static uint8_t *kept;

    return text_of("shell.err", &kept);
}

void build_old_writer(void)
{
    shell(0, "peer=$(dirname \"${LITL_PEER:?}\"/usr/lib/*/liblitl.so.0); "
             "$CC -O2 -pthread -I\"$LITL_PEER/usr/include\" -I\"$LITL_SOURCE/tests\" -o old "
             "\"$LITL_SOURCE/tests/reliability/old_writer.c\" \"$peer/liblitl.so.0\" "
             "-Wl,--enable-new-dtags,-rpath,\"$peer\"");
}

uint8_t *file_load(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY);
    off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);

    if (end < 0)
        give_up("cannot open %s", path);
    uint8_t *bytes = calloc(1, (size_t)end + 1);
    require(bytes && pread(fd, bytes, (size_t)end, 0) == end && !close(fd));
    *size = (size_t)end;
    return bytes;
}

/* Truncating last keeps ext4 from writing the file to disk when it is closed. */
void file_store(const char *path, const void *data, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0666);

    require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    require(!ftruncate(fd, (off_t)size) && !close(fd));
}

size_t file_count(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

    globfree(&found);
    return count;
}

size_t line_count(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += *text == '\n';
    return count;
}

void *shared_memory(size_t size)
{
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    require(start != MAP_FAILED);
    return start;
}

uint64_t draw(uint64_t limit)
{
    return check_value(0, random_state++, 0) % limit;
}
