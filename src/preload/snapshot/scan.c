/* Memory is read through the kernel, which gives an error where a load would give a fault. */
#include "config.h"

#include "preload/snapshot/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/cpu.h"
#include "base/thread_id.h"
#include "format/side.h"

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* Reading a device's memory may have effects. Memory that is no file's may have been written before
 * it became read-only. */
static bool is_worth_scanning(const char *line)
{
    const char *path = strchr(line, '/');

    if (!path)
        return starts_with(line, " r") && !strstr(line, "[v");
    return starts_with(line, " rw") && !strstr(path, SIDE_ENDING) &&
           (!starts_with(path, "/dev/") || starts_with(path, "/dev/zero") ||
            starts_with(path, "/dev/shm/") || starts_with(path, "/dev/hugepages/"));
}

/* One that cannot be read may still be pointed at, as when a block starts with a guard page. */
static void add_area(struct scan *scan, const char *line)
{
    char *at;
    uintptr_t start = (uintptr_t)strtoull(line, &at, 16);
    uintptr_t end = *at == '-' ? (uintptr_t)strtoull(at + 1, &at, 16) : 0;

    if (end <= start || strlen(at) < sizeof " rwxp" || strstr(at, "[vsyscall]") ||
        (scan->area_count && start < scan->areas[scan->area_count - 1].end) ||
        (scan->is_cut |= scan->area_count == SCAN_MAX_AREAS))
        return;
    scan->areas[scan->area_count++] =
        (struct area){start, end, is_worth_scanning(at), at[4] == 's'};
}

/* The process's own file is empty once its first thread has ended. Before Linux 3.17 a thread has
 * only the longer name. */
static int open_thread_file(const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/thread-self/%s", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    snprintf(path, sizeof path, "/proc/self/task/%lu/%s", (unsigned long)thread_id(), name);
    return fd >= 0 ? fd : open(path, O_RDONLY | O_CLOEXEC);
}

int scan_find_areas(struct scan *scan)
{
    int fd = open_thread_file("maps");
    char *text = (char *)scan->piece;
    size_t kept = 0;

    if (fd < 0)
        return -errno;
    for (ssize_t size; (size = read(fd, text + kept, SCAN_PIECE - 1 - kept)) > 0;) {
        char *line = text;

        text[kept + (size_t)size] = '\0';
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            add_area(scan, line);
        }
        memmove(text, line, kept = strlen(line));
    }
    close(fd);
    scan->hit = scan->areas;
    scan->page = (size_t)sysconf(_SC_PAGESIZE);
    scan->pipe[0] = scan->pipe[1] = -1;
    scan->uses_pipe = cpu_wants_portable();
    return scan->area_count ? 0 : -EIO;
}

static __attribute__((noinline)) bool search_areas(struct scan *scan, uintptr_t value)
{
    const struct area *low = scan->areas;

    for (size_t count = scan->area_count; count > 1; count -= count / 2)
        low += low[count / 2].start <= value ? count / 2 : 0;
    if (value < low->start || value >= low->end)
        return false;
    scan->hit = low;
    return true;
}

bool scan_is_pointer(struct scan *scan, uintptr_t value)
{
    return value - scan->hit->start < scan->hit->end - scan->hit->start ||
           search_areas(scan, value);
}

static void start_chunk(struct scan *scan)
{
    scan->to = varint_put(scan->chunk + CHUNK_HEAD_SIZE, scan->number);
    scan->last = (struct word){0};
}

static void write_chunk(struct scan *scan)
{
    recorder.add_chunk(CHUNK_POINTERS, scan->chunk,
                       (size_t)(scan->to - scan->chunk) - CHUNK_HEAD_SIZE);
    scan->chunk_count++;
    start_chunk(scan);
}

static void scan_piece(struct scan *scan, uintptr_t address, size_t size)
{
    const uintptr_t lowest = scan->areas->start,
                    span = scan->areas[scan->area_count - 1].end - lowest;

    for (size_t i = 0; i < size / sizeof(uintptr_t); i++) {
        uintptr_t value = scan->piece[i];

        if (value - lowest >= span || !scan_is_pointer(scan, value))
            continue;
        scan->to =
            word_put(scan->to, &scan->last, (struct word){address + i * sizeof value, value});
        if (unlikely(scan->to >= scan->chunk + CHUNK_HEAD_SIZE + SCAN_CHUNK))
            write_chunk(scan);
    }
}

/* Sandboxes forbid the first way. */
size_t scan_copy(struct scan *scan, uintptr_t address, size_t size)
{
    const size_t page = scan->page;
    ssize_t copied = 0;

    if (!scan->uses_pipe) {
        copied = syscall(SYS_process_vm_readv, thread_id(), &(struct iovec){scan->piece, size}, 1ul,
                         &(struct iovec){(void *)address, size}, 1ul, 0ul);
        scan->uses_pipe = copied < 0 && errno != EFAULT;
    }
    if (!scan->uses_pipe)
        return (size_t)MAX(copied, 0);
    if (scan->pipe[0] < 0 && (scan->is_cut |= pipe2(scan->pipe, O_CLOEXEC | O_NONBLOCK) != 0))
        return 0;
    if ((copied = write(scan->pipe[1], (void *)address, size)) < 0 && size > page)
        copied = write(scan->pipe[1], (void *)address, page);
    if (copied > 0)
        copied = read(scan->pipe[0], scan->piece, (size_t)copied);
    return (size_t)MAX(copied, 0);
}

static void scan_range(struct scan *scan, uintptr_t start, uintptr_t end)
{
    for (size_t size; start < end; start += size ? size : scan->page) {
        size = scan_copy(scan, start, MIN(end - start, SCAN_PIECE));
        scan_piece(scan, start, size);
        scan->bytes_read += size;
    }
}

/* A page that is neither in memory nor swapped out has never been written, unless it is shared: a
 * forked child has those without having them mapped. Without the kernel's map, all are read. */
static void find_used_pages(struct scan *scan, int map_fd, uintptr_t start, size_t count,
                            bool is_shared)
{
    if (pread(map_fd, scan->page_map, 8 * count, (off_t)(start / scan->page * 8)) !=
        (ssize_t)(8 * count))
        memset(scan->page_map, 0xff, 8 * count);
    if (is_shared && !mincore((void *)start, count * scan->page, scan->in_core))
        for (size_t i = 0; i < count; i++)
            scan->page_map[i] |= (uint64_t)scan->in_core[i] << 63;
}

static void scan_used_pages(struct scan *scan, int map_fd, uintptr_t start, uintptr_t end,
                            bool is_shared)
{
    const size_t page = scan->page;

    for (size_t count; start < end; start += count * page) {
        count = MIN((end - start) / page, SCAN_MAP_PAGES);
        find_used_pages(scan, map_fd, start, count, is_shared);
        for (size_t first = 0, next; first < count; first = next + 1) {
            for (next = first; next < count && scan->page_map[next] >> 62;)
                next++;
            scan_range(scan, start + first * page, start + next * page);
        }
    }
}

void scan_write_pointers(struct scan *scan)
{
    const uintptr_t own = (uintptr_t)scan, own_end = own + round_up(sizeof *scan, scan->page);
    int map_fd = open_thread_file("pagemap");

    start_chunk(scan);
    for (const struct area *at = scan->areas; at < scan->areas + scan->area_count; at++)
        if (at->is_scanned) {
            scan_used_pages(scan, map_fd, at->start, MIN(at->end, own), at->is_shared);
            scan_used_pages(scan, map_fd, MAX(at->start, own_end), at->end, at->is_shared);
        }
    write_chunk(scan);
    if (map_fd >= 0)
        close(map_fd);
}

void scan_close(struct scan *scan)
{
    for (size_t i = 0; i < COUNT_OF(scan->pipe); i++)
        if (scan->pipe[i] >= 0)
            close(scan->pipe[i]);
}
