/* Rewrites each dead child's trace as a closed one that needs no side file.
 *
 * It polls: a user may have only 128 inotify instances, and a node may run more ranks than that. */
#include "config.h"

#include "utils/litl_record/compact.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/bytes.h"
#include "base/counter.h"
#include "base/path.h"
#include "format/journal.h"
#include "format/side.h"
#include "utils/litl_record/claim.h"

#define FIRST_WAIT_NS ((int64_t)100000000) /* a shorter command leaves too little to matter */
#define SHORTEST_WAIT_NS ((int64_t)10000000)
#define LONGEST_WAIT_NS ((int64_t)2000000000)
#define REST_FACTOR 50 /* so that listing a large folder takes little of a processor */
/* With this ending, readers of the folder do not take it for a trace. */
#define TEMPORARY_NAME "compacting" SIDE_ENDING

struct compactor {
    const char *folder;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    _Atomic bool must_stop;
    struct table
        settled; /* by the hash of their names: files that need no second compact_dead_children */
};

enum state { CHILD_RUNNING, CHILD_CLOSED, CHILD_DEAD };

/* The header first: a recorder writes it once it has its lock, which ours could otherwise foil. */
static enum state state_of(int folder, const char *name)
{
    uint8_t bytes[HEADER_SIZE];
    struct header header;
    enum state state = CHILD_RUNNING;
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);

    if (fd < 0)
        return CHILD_RUNNING;
    if (pread(fd, bytes, sizeof bytes, 0) == sizeof bytes && !flock(fd, LOCK_SH | LOCK_NB) &&
        pread(fd, bytes, sizeof bytes, 0) == sizeof bytes)
        state = header_decode(bytes, &header) != HEADER_VALID || header.flags & HEADER_CLOSED
                    ? CHILD_CLOSED
                    : CHILD_DEAD;
    close(fd);
    return state;
}

static bool rewrite(const struct compactor *compactor, struct trace_set *input, const char *path)
{
    char temporary[PATH_MAX];

    if (snprintf(temporary, PATH_MAX, "%s/" TEMPORARY_NAME, compactor->folder) >= PATH_MAX)
        return false;
    struct outfile file = {.name = temporary,
                           .fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    if (file.fd < 0)
        return false;
    bool is_whole = !archive_fill(&file, input->processes.items, 1, input, false);
    is_whole &= !close(file.fd) && !input->report.trouble;
    if (is_whole && !rename(temporary, path))
        return true;
    unlink(temporary);
    return false;
}

/* Whatever is in doubt is left for the gathering, which can tell the user. A lock says nothing of
 * a process on another node. */
static void compact(const struct compactor *compactor, const char *name)
{
    struct trace_set input = {0};
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%s", compactor->folder, name) < PATH_MAX &&
        !trace_set_add_file(&input, path) && input.processes.count == 1) {
        const struct process *process = input.processes.items[0];

        if (process->side_path && process->info.ending != LITL_ENDING_RUNNING &&
            process->boot == counter_boot() && rewrite(compactor, &input, path))
            unlink(process->side_path);
    }
    trace_set_free(&input);
}

/* Gives whether a child has ended since the last compact_dead_children. Sets `*spent` to the time
 * of the listing. */
static bool compact_dead_children(struct compactor *compactor, int64_t *spent)
{
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    DIR *folder = opendir(compactor->folder);
    bool has_ended = false;

    for (const struct dirent *entry;
         folder && !compactor->must_stop && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        uint64_t key = hash_string(0, name);

        if (entry->d_type == DT_DIR || !strcmp(path_ending(name), SIDE_ENDING) ||
            !strcmp(name, JOURNAL_NAME) || table_get(&compactor->settled, key))
            continue;
        int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
        enum state state = state_of(dirfd(folder), name);
        if (state == CHILD_RUNNING)
            continue;
        if (state == CHILD_DEAD)
            compact(compactor, name);
        has_ended |= table_put(&compactor->settled, key, compactor);
        start += clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
    }
    if (folder)
        closedir(folder);
    *spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    return has_ended;
}

/* False if the thread is to stop. */
static bool sleep_for(struct compactor *compactor, int64_t nanoseconds)
{
    int64_t end = clock_read(CLOCK_MONOTONIC) + nanoseconds;
    struct timespec until = {(time_t)(end / 1000000000), (long)(end % 1000000000)};

    pthread_mutex_lock(&compactor->lock);
    while (!compactor->must_stop &&
           !pthread_cond_timedwait(&compactor->wake, &compactor->lock, &until))
        continue;
    pthread_mutex_unlock(&compactor->lock);
    return !compactor->must_stop;
}

static void *watch(void *context)
{
    struct compactor *compactor = context;

    for (int64_t wait = FIRST_WAIT_NS, spent = 0;
         sleep_for(compactor, MAX(wait, REST_FACTOR * spent));)
        wait = compact_dead_children(compactor, &spent) ? SHORTEST_WAIT_NS
                                                        : MIN(wait + wait / 2, LONGEST_WAIT_NS);
    return NULL;
}

static void destroy(struct compactor *compactor)
{
    table_free(&compactor->settled, NULL);
    pthread_cond_destroy(&compactor->wake);
    free(compactor);
}

struct compactor *compact_start(const char *folder)
{
    struct compactor *compactor = malloc(sizeof *compactor);
    pthread_condattr_t clock;

    if (!compactor)
        return NULL;
    *compactor = (struct compactor){.folder = folder, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&compactor->wake, &clock);
    pthread_condattr_destroy(&clock);

    if (!launch_start_thread(&compactor->thread, watch, compactor))
        return compactor;
    destroy(compactor);
    return NULL;
}

void compact_stop(struct compactor *compactor)
{
    if (!compactor)
        return;
    pthread_mutex_lock(&compactor->lock);
    compactor->must_stop = true;
    pthread_cond_signal(&compactor->wake);
    pthread_mutex_unlock(&compactor->lock);
    pthread_join(compactor->thread, NULL);
    destroy(compactor);
}
