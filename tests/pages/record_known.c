/* Memory whose pages are known. It prints each range as "NAME START SIZE".
 * Usage: record_known [without WHAT] HOW, where the first runs it again without a feature. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "litl.h"

#define MIB ((size_t)1 << 20)
#define require(truth) ((truth) ? (void)0 : (perror(#truth), exit(1)))

static size_t page;

int open(const char *path, int flags, ...)
{
    const char *hidden = getenv("HIDDEN");
    va_list rest;

    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (hidden && !strncmp(path, "/proc/", 6) && strstr(path, hidden))
        return errno = EACCES, -1;
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_LARGEFILE, mode);
}
int open64(const char *path, int flags, ...) __attribute__((alias("open")));

static void refuse(unsigned call)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

    require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
            !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
}

static char *show(const char *name, void *start, size_t size)
{
    printf("%s %zu %zu\n", name, (size_t)start, size);
    return start;
}

static char *map(const char *name, size_t size, int advice)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    require(start != MAP_FAILED);
    madvise(start, size, advice);
    return show(name, start, size);
}

static char *touch(char *start, size_t size, size_t step)
{
    for (size_t at = 0; at < size; at += step)
        start[at] = 1;
    return start;
}

static char *filled(const char *name, size_t size)
{
    return memset(show(name, malloc(size), size), 1, size);
}

static pthread_barrier_t barrier;

/* It calls no hook. */
static void *work(void *tid)
{
    struct timespec used = {0};

    *(long *)tid = syscall(SYS_gettid);
    prctl(PR_SET_NAME, "a) b");
    while (used.tv_nsec < 5000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    pthread_barrier_wait(&barrier);
    for (;;)
        pause();
}

static void start_worker(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    cpu_set_t one;
    void *stack;
    size_t size;
    long tid;
    int processor = sched_getcpu();

    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof one, &one);
    require(!pthread_create(&thread, &attributes, work, &tid));
    pthread_barrier_wait(&barrier);
    require(!pthread_getattr_np(thread, &attributes));
    pthread_attr_getstack(&attributes, &stack, &size);
    show("worker_stack", stack, size);
    show("worker", (void *)tid, processor);
    show("first_stack", &tid, 1);
}

static size_t huge_bytes(void)
{
    FILE *file = fopen("/proc/self/smaps", "r");
    size_t total = 0, size;

    for (char line[4096]; fgets(line, sizeof line, file);)
        total += sscanf(line, "AnonHugePages: %zu", &size) == 1 ? size << 10 : 0;
    fclose(file);
    return total;
}

static void kinds(void)
{
    const unsigned long first_node = 1, interleave = 3;
    char *untouched = map("untouched", 4 * MIB, MADV_NOHUGEPAGE);
    volatile char *zeros = map("zeros", 4 * MIB, MADV_NOHUGEPAGE);
    int fd = open("a secret", O_RDWR | O_CREAT, 0600);
    unsigned char in_core[1024];

    for (size_t at = 0; at < 4 * MIB; at += page)
        require(!zeros[at]);
    touch(map("half", 4 * MIB, MADV_NOHUGEPAGE) + 2 * MIB, 2 * MIB, page);
    touch(map("stripes", 3 * MIB, MADV_NOHUGEPAGE), 3 * MIB, 3 * page);
    touch(map("sparse", sizeof(void *) * 128 * MIB, MADV_NOHUGEPAGE), MIB, page);
    touch(map("huge", 6 * MIB, MADV_HUGEPAGE), 6 * MIB, page);
    char *spread = map("spread", MIB, MADV_NOHUGEPAGE);
    syscall(SYS_mbind, spread, MIB, interleave, &first_node, 64L, 0L);
    require(write(fd, spread, MIB) == MIB);
    show("cached", mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, 0), MIB);
    start_worker();
    char *block = filled("block", 8 * MIB);
    show("huge_bytes", 0, huge_bytes());
    usleep(1100); /* the least time between two readings before a release */
    free(block);
    require(!mincore(untouched, 4 * MIB, in_core) && !memchr(in_core, 1, 4 * MIB / page));
}

static void scattered(void)
{
    char *pieces = map("pieces", 12000 * page, MADV_NOHUGEPAGE);

    touch(map("scattered", 16384 * page, MADV_NOHUGEPAGE), 16384 * page, 2 * page);
    for (size_t i = 0; i < 12000; i += 2)
        require(!mprotect(pieces + i * page, page, PROT_READ));
    filled("block", 2 * MIB);
}

/* Like the stacks of many threads. */
static void reserved(void)
{
    for (int i = 0; i < 256; i++) {
        char *start = map("top", 4096 * MIB, MADV_NOHUGEPAGE);

        require(!mprotect(start, page, PROT_NONE));
        start[4096 * MIB - 1] = 1;
    }
    free(filled("block", 8 * MIB));
    size_t bytes = 0;
    require(fscanf(fopen("/proc/self/io", "r"), "rchar: %zu", &bytes) == 1);
    show("read", 0, bytes);
}

/* Until it is killed. With `calls`, it gives the hooks their chance. */
static void hold(size_t size, int calls)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    filled("block", size);
    show("pid", 0, getpid());
    fclose(stdout);
    for (int i = 0; i < 60000; i++) {
        free(calls ? malloc(MIB / 2) : NULL);
        require(!usleep(1000));
    }
}

static void family(char *program)
{
    char *block = filled("block", 4 * MIB);
    int status;

    fflush(stdout);
    if (!fork()) {
        filled("childs", 6 * MIB);
        fflush(stdout);
        execl("./missing", "missing", NULL);
        execl(program, program, "nothing", NULL);
    }
    require(wait(&status) > 0 && !status && block);
}

static int count_threads(void)
{
    DIR *folder = opendir("/proc/self/task");
    int count = -2;

    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* What a program that has one thread may count on. */
static void alone(void)
{
    int ends[2];
    char byte;

    require(count_threads() == 3 && !pipe(ends));
    require(!unshare(CLONE_THREAD)); /* which fails for a process with several */
    require(count_threads() == 3 && !close(ends[1]) && !read(ends[0], &byte, 1));
    require(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){900, 900}));
    filled("block", 4 * MIB);
    while (dup(0) >= 0)
        continue;
}

static void *release(void *block)
{
    volatile char used[3072];

    used[0] = errno = 42;
    free(block);
    require(errno == used[0]);
    return NULL;
}

static void small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, sysconf(_SC_THREAD_STACK_MIN));
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    require(!pthread_create(&thread, &attributes, release, filled("block", 8 * MIB)));
    pthread_join(thread, NULL);
}

/* It ends in a pause, so its last sample is the one before the release. */
static void churn(void)
{
    free(filled("block", 8 * MIB));
    for (unsigned i = 0, size = 1; i < 300000; i++)
        free(malloc((size = size * 1103515245 + 12345) >> 20));
    litl_pause();
}

int main(int count, char **words)
{
    const char *how = words[count - 1];

    page = sysconf(_SC_PAGESIZE);
    if (count == 4) {
        refuse(!strcmp(words[2], "nodes")    ? SYS_move_pages
               : !strcmp(words[2], "copies") ? SYS_process_vm_readv
                                             : SYS_ioctl);
        refuse(436); /* close_range */
        setenv("HIDDEN", words[2], 1);
        execl(words[0], words[0], how, NULL);
    }
#define WHEN(name) if (!strcmp(how, name))
    WHEN("kinds") kinds();
    WHEN("scattered") scattered();
    WHEN("reserved") reserved();
    WHEN("computes") hold(16 * MIB, 0);
    WHEN("calls") hold(40 * MIB, 1);
    WHEN("family") family(words[0]);
    WHEN("alone") alone();
    WHEN("small_stack") small_stack();
    WHEN("churn") churn();
    WHEN("short") free(filled("block", 40 * MIB));
    WHEN("bare_exit") syscall(SYS_exit, 0);
    return 0;
}
