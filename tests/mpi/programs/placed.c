/* Records from one thread after another, each bound as an argument says: to a processor, to "any",
 * or to "0+1", which moves from one to the other. Prints each thread's id, where its events lie,
 * and the memory policy and NUMA node there. Fails if recording changes a thread's own settings. */
#include <errno.h>
#include <linux/mempolicy.h>
#include <litl_write.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct settings {
    cpu_set_t affinity;
    unsigned long nodes[16];
    long policy;
};

static litl_write_trace_t *trace;
static pid_t last_tid;

static void require(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "placed: %s\n", what);
    exit(1);
}

static struct settings settings_now(void)
{
    struct settings settings = {0};

    require(!sched_getaffinity(0, sizeof settings.affinity, &settings.affinity), "no affinity");
    syscall(SYS_get_mempolicy, &settings.policy, settings.nodes, 8 * sizeof settings.nodes, NULL,
            0);
    return settings;
}

static void require_unchanged(const struct settings *before)
{
    struct settings after = settings_now();

    require(!memcmp(before, &after, sizeof after), "the affinity or memory policy changed");
}

static litl_t *record(void)
{
    struct settings before = settings_now();
    litl_t *event = NULL;

    errno = EDOM;
    /* Enough to flush. */
    for (int i = 0; i < 10000; i++)
        event = litl_write_probe_reg_1(trace, 1, i);
    require(errno == EDOM, "errno changed");
    require_unchanged(&before);
    return event;
}

static void bind_to(long processor)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(processor, &set);
    require(!sched_setaffinity(0, sizeof set, &set), "this test needs processors 0 and 1");
}

static void *run(void *argument)
{
    char *place = argument;
    litl_t *event;
    int policy = -1, node = -1;

    do {
        if (strcmp(place, "any") != 0)
            bind_to(strtol(place, &place, 10));
        event = record();
    } while (*place == '+');
    syscall(SYS_get_mempolicy, &policy, NULL, 0, event, MPOL_F_ADDR);
    syscall(SYS_get_mempolicy, &node, NULL, 0, event, MPOL_F_ADDR | MPOL_F_NODE);
    last_tid = (pid_t)syscall(SYS_gettid);
    printf("%d %p %s %d\n", last_tid, (void *)event,
           policy == MPOL_PREFERRED ? "preferred" : "other", node);
    return NULL;
}

int main(int argc, char **argv)
{
    struct settings before = settings_now();

    errno = EDOM;
    trace = litl_write_init_trace(1 << 16);
    litl_write_set_filename(trace, "run.r%r.litl");
    require(errno == EDOM, "errno changed");
    require_unchanged(&before);
    for (int i = 1; i < argc; i++) {
        pthread_t thread;

        require(!pthread_create(&thread, NULL, run, argv[i]), "no thread");
        pthread_join(thread, NULL);
        /* Only then is its buffer free for the next. */
        while (!syscall(SYS_tgkill, getpid(), last_tid, 0))
            sched_yield();
    }
    litl_write_finalize_trace(trace);
    require_unchanged(&before);
    return 0;
}
