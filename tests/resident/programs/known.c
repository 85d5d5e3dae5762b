/* Touches a known amount of each kind of memory, and prints what the kernel and glibc say of it.
 * Its argument may be: fork, kill, release, exec or wait. */
#include <fcntl.h>
#include <litl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define RECORDS 40000

#ifndef TABLE
#define TABLE table
#endif

char TABLE[4 * MIB], never_touched[2 * MIB], looks_common_[128 * KIB];
static __thread char scratch[256 * KIB];
static void *records[RECORDS];
static pthread_barrier_t ready;

static void *touch(void *start, size_t size)
{
    memset(start, 1, size);
    __asm__ volatile("" : : "r"(start) : "memory");
    return start;
}

static void fill_cache(void)
{
    static char cache[512 * KIB];

    touch(cache, sizeof cache);
}

static void *make_grid(void)
{
    return touch(malloc(16 * MIB), 6 * MIB);
}

/* Three of every four are freed, and the last one pins them all. */
static void make_records(void)
{
    for (size_t i = 0; i < RECORDS; i++)
        records[i] = touch(malloc(200), 200);
    for (size_t i = 0; i < RECORDS; i++)
        if (i % 4 != 3)
            free(records[i]);
}

static void map_pool(void)
{
    touch(mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 3 * MIB);
}

static void map_shared(int fd, size_t size)
{
    if (ftruncate(fd, (off_t)size))
        abort();
    touch(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), size);
}

/* As Go's runtime does, where no hook sees it. */
static void *map_unseen(size_t size)
{
    long flags = MAP_PRIVATE | MAP_ANONYMOUS, result;
#ifdef __x86_64__
    register long r10 __asm__("r10") = flags, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(SYS_mmap), "D"(0L), "S"(size), "d"(3L), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    register long x0 __asm__("x0") = 0, x1 __asm__("x1") = (long)size, x2 __asm__("x2") = 3;
    register long x3 __asm__("x3") = flags, x4 __asm__("x4") = -1, x5 __asm__("x5") = 0;
    register long x8 __asm__("x8") = SYS_mmap;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    result = x0;
#endif
    return touch((void *)result, size);
}

static void use_stack(size_t size)
{
    touch(__builtin_alloca(size), size);
}

static void *work(void *unused)
{
    void *blocks[100];

    use_stack(1536 * KIB);
    touch(scratch, sizeof scratch);
    for (size_t i = 0; i < 100; i++)
        blocks[i] = touch(malloc(10 * KIB), 10 * KIB);
    for (size_t i = 0; i < 99; i++)
        free(blocks[i]);
    printf("worker %d\n", gettid());
    pthread_barrier_wait(&ready);
    for (;;)
        pause();
    return unused;
}

static void print_figures(void)
{
    char line[200];
    FILE *status = fopen("/proc/self/smaps_rollup", "r");
    struct mallinfo2 info = mallinfo2();

    for (size_t size; fgets(line, sizeof line, status);)
        if (sscanf(line, "Rss: %zu", &size) == 1)
            printf("rss %zu\n", size * KIB);
    printf("pid %d\nfree %zu\n", getpid(), info.fordblks - info.keepcost);
    fflush(stdout);
}

static void *make_late_block(size_t size)
{
    return touch(malloc(size), size);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    touch(TABLE, MIB);
    touch(looks_common_, sizeof looks_common_);
    touch(scratch, sizeof scratch);
    fill_cache();
    make_grid();
    map_pool();
    map_shared(open("mapped.dat", O_RDWR | O_CREAT, 0600), 2 * MIB);
    map_shared(memfd_create("halo", 0), MIB);
    printf("unseen %zu\n", (size_t)map_unseen(2560 * KIB));
    use_stack(2 * MIB);
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&thread, NULL, work, NULL);
    pthread_barrier_wait(&ready);
    make_records();
    print_figures();
    if (!strcmp(mode, "fork") && !fork()) {
        make_late_block(5 * MIB);
        printf("child %d\n", getpid());
    } else if (!strcmp(mode, "release")) {
        void *block = make_late_block(96 * MIB);

        LITL_EVENT("full");
        free(block);
        LITL_EVENT("empty");
    } else if (!strcmp(mode, "kill")) {
        free(make_late_block(8 * MIB)); /* brings a sample */
        for (int i = 0; i < 20; i++)
            make_late_block(4 * MIB);
        raise(SIGKILL);
    } else if (!strcmp(mode, "exec")) {
        make_late_block(20 * MIB);
        execl(argv[0], argv[0], NULL);
    } else if (!strcmp(mode, "wait")) {
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
        puts("waiting 1");
        fflush(stdout);
        getchar();
        make_late_block(5 * MIB);
    }
    syscall(SYS_wait4, -1, NULL, 0, NULL);
    return 0;
}
