/* Writes what a sample says of each thread, without stopping or signalling any. */
#include "config.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/thread_id.h"
#include "preload/pages/gather.h"
#include "preload/runtime/raw_thread.h"
#include "preload/unwind/readable.h"

#define NAME_BYTES 64
#define THREAD_BOUND (6 * META_OVERHEAD + (size_t)2 * VARINT_MAX + NAME_BYTES + MAX_PROCESSORS / 8)
#define DESCRIPTOR_WORDS 160 /* past those that are sought, and short of the descriptor's end */
#define LEAST_STACK ((uintptr_t)16384)
#if defined(__x86_64__) || defined(__i386__) || defined(__s390__)
#define MOST_ABOVE_LIST (128 << 10) /* the descriptor ends the memory, but for its alignment */
#else
#define MOST_ABOVE_LIST (1 << 30) /* static TLS follows it */
#endif
#define STACK_BITS 40

/* Leaves words in the batch, and gives their count. Another thread may end and lose its stack at
 * any time, so only the kernel may read that: a test of the page would not last. */
static size_t read_descriptor(struct gathering *gathering, long tid, uintptr_t list)
{
    uintptr_t *words = (uintptr_t *)gathering->batch.bytes;
    const size_t size = DESCRIPTOR_WORDS * sizeof *words;
    size_t count = 0;

    if (tid != (long)thread_id()) {
        long copied = syscall(SYS_process_vm_readv, (long)thread_id(), &(struct iovec){words, size},
                              1ul, &(struct iovec){(void *)list, size}, 1ul, 0ul);

        return (size_t)MAX(copied, 0) / sizeof *words;
    }
    for (uintptr_t at = list, tested = 0; count < DESCRIPTOR_WORDS; at += sizeof *words) {
        uintptr_t page = at >> PAGE_BITS;

        if (at % sizeof *words || ((!count || page != tested) && !page_is_readable(page)))
            break;
        tested = page;
        words[count++] = *(const uintptr_t *)at;
    }
    return count;
}

/* The kernel knows each thread's list of robust mutexes, which glibc keeps in the descriptor.
 * Further on, that has the start and size of the memory that it lies in, and of its guard. Mappings
 * cannot tell that much: stacks run into their neighbours, or lie in a block. */
static struct range find_stack(struct gathering *gathering, long tid)
{
    const uintptr_t *words = (const uintptr_t *)gathering->batch.bytes;
    uintptr_t list = 0;
    size_t list_size, count = 0;

    if (!syscall(SYS_get_robust_list, tid, &list, &list_size) && list)
        count = read_descriptor(gathering, tid, list);
    for (size_t i = 0; i + 2 < count; i++) {
        uintptr_t start = words[i], size = words[i + 1], guard = words[i + 2];

        if (start >= 4 * LEAST_STACK && start < list && size >= LEAST_STACK &&
            (uint64_t)size >> STACK_BITS == 0 && start + size > start && list - start < size &&
            size - (list - start) <= MOST_ABOVE_LIST && guard < list - start && guard % 4096 == 0 &&
            list - start >= size / 2)
            return (struct range){start + guard, size - guard};
    }
    return tid == getpid() ? gathering->first_stack : (struct range){0};
}

/* The name is in brackets and may have any character. The processor is the 37th field after it. */
static uint8_t *put_name_and_processor(uint8_t *to, struct gathering *gathering, const char *tid)
{
    char *text = gathering->lines.text;

    stpcpy(stpcpy(stpcpy(text, "/proc/self/task/"), tid), "/stat");
    int fd = proc_open(text);
    if (fd < 0)
        return to;
    ssize_t size = read(fd, text, PROC_LINE_MAX);
    close(fd);
    text[MAX(size, 0)] = '\0';
    const char *name = strchr(text, '('), *at = strrchr(text, ')');
    if (!name || !at || at < name)
        return to;
    to = meta_put_bytes(to, PAGES_THREAD_NAME, name + 1, MIN((size_t)(at - name - 1), NAME_BYTES));
    for (int field = 0; at && field < 37; field++)
        at = strchr(at + 1, ' ');
    return at ? meta_put_number(to, PAGES_PROCESSOR, strtoull(at, NULL, 10)) : to;
}

static uint8_t *put_affinity(uint8_t *to, struct gathering *gathering, long tid)
{
    const size_t word_bits = 8 * sizeof(unsigned long);
    unsigned long *words = (unsigned long *)gathering->batch.bytes;
    uint8_t *bytes = gathering->batch.bytes + sizeof gathering->batch / 2;
    long given = syscall(SYS_sched_getaffinity, tid, sizeof gathering->batch / 2, words);
    size_t size = 0;

    for (size_t i = 0; i < (size_t)MIN(MAX(given, 0), MAX_PROCESSORS / 8); i++)
        if ((bytes[i] = (uint8_t)(words[8 * i / word_bits] >> 8 * i % word_bits)))
            size = i + 1;
    return size ? meta_put_bytes(to, PAGES_AFFINITY, bytes, size) : to;
}

static void put_thread(struct gathering *gathering, long tid, const char *name)
{
    const unsigned clock_of_one_thread = 6;
    struct range stack = find_stack(gathering, tid);
    uint8_t numbers[3 * VARINT_MAX], *to = meta_put_number(gathering->to, PAGES_TID, (uint64_t)tid);

    if (stack.size)
        to = meta_put_bytes(
            to, PAGES_STACK, numbers,
            (size_t)(varint_put(varint_put(numbers, stack.start), stack.size) - numbers));
    if (gathering->request.is_detailed) {
        to = put_name_and_processor(put_affinity(to, gathering, tid), gathering, name);
        to = meta_put_number(
            to, PAGES_CPU_TIME,
            (uint64_t)clock_read((clockid_t)(~(unsigned)tid << 3 | clock_of_one_thread)));
    }
    gathering->to = to;
}

void threads_put(struct gathering *gathering, const uint8_t *end)
{
    char *entries = gathering->mapping.path;
    int fd = proc_open("/proc/self/task");
    bool has_all = fd >= 0;

    for (long size; has_all && (size = syscall(SYS_getdents64, fd, entries, PROC_LINE_MAX)) > 0;)
        for (long at = 0; has_all && at < size;
             at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            long tid = strtol(name, NULL, 10);

            if (tid > 0 && !raw_thread_has_id((uint32_t)tid) &&
                (has_all = (size_t)(end - gathering->to) >= THREAD_BOUND))
                put_thread(gathering, tid, name);
        }
    if (fd >= 0)
        close(fd);
    if (!has_all)
        gathering->facts[PAGES_FLAGS] |= PAGES_LACKS_THREADS;
}
