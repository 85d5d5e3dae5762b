/* Opens files of /proc, and parses status, maps and smaps. */
#include "config.h"

#include "preload/pages/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The lowest number is the one that another thread may be about to get or to replace. */
int proc_open(const char *path)
{
    struct rlimit limit;
    int low = open(path, O_RDONLY | O_CLOEXEC);

    if (low < 0 || getrlimit(RLIMIT_NOFILE, &limit))
        return low;
    int high = fcntl(low, F_DUPFD_CLOEXEC, (int)(MIN(limit.rlim_cur, 1024) * 3 / 4));
    if (high < 0)
        return low;
    close(low);
    return high;
}

int proc_open_own(const char *name)
{
    char path[48];

    stpcpy(stpcpy(path, "/proc/thread-self/"), name);
    int fd = proc_open(path);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    stpcpy(stpcpy(path, "/proc/self/"), name); /* before Linux 3.17 */
    return proc_open(path);
}

bool proc_lines_open(struct proc_lines *lines, const char *name)
{
    lines->at = lines->size = 0;
    lines->fd = proc_open_own(name);
    return !(lines->has_failed = lines->fd < 0);
}

char *proc_lines_next(struct proc_lines *lines)
{
    for (;;) {
        char *line = lines->text + lines->at, *end = memchr(line, '\n', lines->size - lines->at);

        if (end) {
            lines->at = (size_t)(end + 1 - lines->text);
            line[MIN(end - line, PROC_LINE_MAX - 1)] = '\0';
            return line;
        }
        lines->size = MIN(lines->size - lines->at, PROC_LINE_MAX);
        lines->at = 0;
        memmove(lines->text, line, lines->size);
        ssize_t size = read(lines->fd, lines->text + lines->size, sizeof lines->text - lines->size);
        lines->has_failed |= size < 0;
        if (size <= 0)
            return NULL;
        lines->size += (size_t)size;
    }
}

void proc_lines_close(struct proc_lines *lines)
{
    close(lines->fd);
}

/* For a line such as "VmRSS:  12 kB". Gives 0 for any other. */
static uint64_t amount_after(const char *line, const char *label)
{
    size_t size = strlen(label);

    return *line != *label || strncmp(line, label, size) != 0
               ? 0
               : strtoull(line + size, NULL, 10) << 10;
}

bool proc_read_status(struct proc_lines *lines, uint64_t facts[PAGES_FACT_COUNT])
{
    static const char labels[][16] = {
        "VmRSS:", "RssAnon:", "RssFile:", "RssShmem:", "VmSwap:", "VmPTE:", "HugetlbPages:"};
    _Static_assert(COUNT_OF(labels) == PAGES_HUGETLB - PAGES_RESIDENT + 1, "one for each fact");

    if (!proc_lines_open(lines, "status"))
        return false;
    memset(facts + PAGES_RESIDENT, 0, COUNT_OF(labels) * sizeof *facts);
    for (const char *line; (line = proc_lines_next(lines));)
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            facts[PAGES_RESIDENT + i] += amount_after(line, labels[i]);
    proc_lines_close(lines);
    return !lines->has_failed;
}

static enum page_mapping_kind kind_of(const char *path)
{
    /* Until Linux 4.5, other threads' stacks were "[stack:TID]". */
    if (!*path || !strncmp(path, "[anon:", 6) || !strncmp(path, "[stack:", 7) ||
        !strncmp(path, "/anon_hugepage", 14))
        return PAGES_IN_ANONYMOUS;
    return !strcmp(path, "[heap]")                           ? PAGES_IN_HEAP
           : !strcmp(path, "[stack]")                        ? PAGES_IN_STACK
           : *path == '[' && strncmp(path, "[anon_", 6) != 0 ? PAGES_IN_KERNEL
                                                             : PAGES_IN_FILE;
}

static const char *skip_field(const char *at)
{
    at += strcspn(at, " ");
    return at + strspn(at, " ");
}

/* As in "7f00-7f40 rw-p 00000000 00:00 0    [heap]". */
static bool parse_mapping(const char *line, struct proc_mapping *mapping)
{
    char *at;

    mapping->start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    mapping->flags = (at[1] == 'r' ? PAGES_READABLE : 0) | (at[2] == 'w' ? PAGES_WRITABLE : 0) |
                     (at[3] == 'x' ? PAGES_EXECUTABLE : 0) | (at[4] == 's' ? PAGES_SHARED : 0);
    mapping->offset = strtoull(at + 6, NULL, 16);
    stpcpy(mapping->path, skip_field(skip_field(skip_field(at + 6))));
    mapping->kind = kind_of(mapping->path);
    mapping->resident = mapping->huge = 0;
    return true;
}

static void take_figure(const struct proc_maps *maps, const char *line,
                        struct proc_mapping *mapping)
{
    uint64_t hugetlb =
        amount_after(line, "Shared_Hugetlb:") + amount_after(line, "Private_Hugetlb:");

    mapping->resident += amount_after(line, "Rss:") + hugetlb;
    mapping->huge += amount_after(line, "AnonHugePages:") + amount_after(line, "ShmemPmdMapped:") +
                     amount_after(line, "FilePmdMapped:") + hugetlb;
    if (amount_after(line, "KernelPageSize:") > maps->page_size)
        mapping->flags |= PAGES_OF_HUGETLB;
}

bool proc_next_mapping(struct proc_maps *maps, struct proc_mapping *mapping)
{
    while (!maps->line || !parse_mapping(maps->line, mapping))
        if (!(maps->line = proc_lines_next(maps->lines)))
            return false;
    while ((maps->line = proc_lines_next(maps->lines)) && *maps->line >= 'A' && *maps->line <= 'Z')
        take_figure(maps, maps->line, mapping);
    return true;
}
