/* Measures what bench/file_lock.py simulates.
 *
 * file_lock record TRACE EVENTS: records flat out, and prints for each write of the trace the
 * nanoseconds since the last one's end, its own, and its bytes.
 * file_lock write FILE OTHER_FILE THREADS: threads write at offsets of their own, with no lock; the
 * second one to the other file. It prints the nanoseconds of the wall clock for each byte. */
#include <fcntl.h>
#include <litl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "values.h"

#define MAX_WRITES 16384
#define PIECE_BYTES 100000
#define PIECES 400

static struct write {
    int64_t start, end;
    size_t size;
} writes[MAX_WRITES];
static size_t write_count;

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * (int64_t)1000000000 + time.tv_nsec;
}

/* The recorder calls this one, and holds the trace's lock for little else. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    int64_t start = now();
    ssize_t result = syscall(SYS_pwrite64, fd, data, size, offset);

    if (write_count < MAX_WRITES)
        writes[write_count++] = (struct write){start, now(), size};
    return result;
}

static void record_some(uint64_t *state, size_t count)
{
    while (count--) {
        struct pair pair = next_pair(state, true);

        LITL_EVENT("pair", LITL_UINT("number", pair.number), LITL_POINTER("pointer", pair.pointer));
    }
}

static void record(const char *path, size_t events)
{
    uint64_t state = 0;

    if (litl_start(path))
        die("cannot start the trace");
    record_some(&state, events / 10);
    size_t first = write_count;
    record_some(&state, events);
    size_t end = write_count;
    if (litl_stop() || !first || end == first || end == MAX_WRITES)
        die("the trace failed, or its writes were not seen");
    for (const struct write *write = writes + first; write < writes + end; write++)
        printf("%lld %lld %zu\n", (long long)(write->start - write[-1].end),
               (long long)(write->end - write->start), write->size);
}

static int files[2];
static size_t thread_count;

static void *write_pieces(void *argument)
{
    static const char piece[PIECE_BYTES] = {1};
    size_t number = (size_t)((int *)argument - files);

    for (size_t i = number; i < PIECES; i += thread_count)
        if (syscall(SYS_pwrite64, files[number], piece, sizeof piece, i * sizeof piece) !=
            PIECE_BYTES)
            die("cannot write");
    return NULL;
}

static void write_without_lock(char **paths)
{
    const bool has_other = thread_count > 1;
    pthread_t other;

    for (size_t i = 0; i < 2; i++)
        if ((files[i] = open(paths[i], O_WRONLY | O_CREAT, 0600)) < 0)
            die("cannot open a file");
    int64_t start = now();
    if (has_other && pthread_create(&other, NULL, write_pieces, &files[1]))
        die("cannot start a thread");
    write_pieces(&files[0]);
    if (has_other)
        pthread_join(other, NULL);
    printf("%g\n", (double)(now() - start) / PIECES / PIECE_BYTES);
    unlink(paths[0]);
    unlink(paths[1]);
}

int main(int argc, char **argv)
{
    if (argc == 4 && !strcmp(argv[1], "record"))
        record(argv[2], strtoul(argv[3], NULL, 10));
    else if (argc == 5 && !strcmp(argv[1], "write") &&
             (thread_count = strtoul(argv[4], NULL, 10)) - 1 < 2)
        write_without_lock(argv + 2);
    else
        die("usage: file_lock record TRACE EVENTS, or file_lock write FILE OTHER_FILE 1|2");
    return 0;
}
