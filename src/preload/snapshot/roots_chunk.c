/* Writes a snapshot's threads, mappings and circumstances. */
#include "config.h"

#include "preload/snapshot/roots_chunk.h"

#include "preload/runtime/allocator.h"
#include "preload/runtime/lookup.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sys/auxv.h>

/* Guesses at glibc's thread descriptor, and the room that it keeps for the storage of later
 * libraries, for when it does not tell. */
#define DESCRIPTOR_BYTES 2304
#define SURPLUS_BYTES 2048
#define STORAGE_MAX ((uintptr_t)1 << 30)
#define TLS_BLOCKS_MAX 256

#define ITEM_BYTES (2 + 2 * (size_t)VARINT_MAX)

static uintptr_t tls_below, tls_above, descriptor_size;
static uintptr_t thread_list, link_offset;

static int widen_storage(struct dl_phdr_info *info, size_t size, void *context)
{
    uintptr_t start = (uintptr_t)info->dlpi_tls_data, handle = (uintptr_t)pthread_self();

    (void)size, (void)context;
    for (size_t i = 0; start && i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_TLS)
            continue;
        if (handle - start < STORAGE_MAX)
            tls_below = MAX(tls_below, handle - start + SURPLUS_BYTES);
        else if (start - handle < STORAGE_MAX)
            tls_above = MAX(tls_above, start - handle + info->dlpi_phdr[i].p_memsz + SURPLUS_BYTES);
    }
    return 0;
}

/* Since 2.34, glibc gives debuggers each field's size, count and offset. */
static void find_thread_list(void)
{
    const uint32_t *head = lookup_next("_thread_db_rtld_global__dl_stack_used");
    const uint32_t *link = lookup_next("_thread_db_pthread_list");
    uintptr_t globals = (uintptr_t)lookup_next("_rtld_global");

    if (head && link && globals) {
        thread_list = globals + head[2];
        link_offset = link[2];
    }
}

void roots_chunk_start(void)
{
    dl_iterate_phdr(widen_storage, NULL);
}

/* Most processes take no snapshot, so this waits for the first. It takes no lock. */
static void ask_libc(void)
{
    static bool has_asked;

    if (has_asked)
        return;
    has_asked = true;
    const uint32_t *true_size = lookup_next("_thread_db_sizeof_pthread");
    void (*get_static_size)(size_t *, size_t *);
    size_t size = 0, alignment = 0;

    descriptor_size = true_size ? *true_size : DESCRIPTOR_BYTES;
    tls_above = MAX(tls_above, descriptor_size);
    find_thread_list();
    *(void **)&get_static_size = lookup_next("_dl_get_tls_static_info");
    /* Older releases for i386 take its arguments in registers. */
    if (get_static_size && sizeof(void *) == 8)
        get_static_size(&size, &alignment);
    /* Storage that lies below the descriptor is counted with it. */
    if (size > descriptor_size && tls_below)
        tls_below = size - descriptor_size;
    else if (size)
        tls_above = descriptor_size + size;
}

/* The descriptor has the start and size of the memory that it ends. Mappings cannot tell that:
 * stacks without guard pages run into their neighbours. */
static uintptr_t find_stack_base(struct scan *scan, uintptr_t handle)
{
    size_t count = scan_copy(scan, handle, descriptor_size) / sizeof handle;

    for (const uintptr_t *word = scan->piece; word + 1 < scan->piece + count; word++)
        if (word[0] && word[0] < handle - tls_below &&
            word[0] + word[1] - (handle + descriptor_size) < tls_above + scan->page &&
            scan_is_pointer(scan, word[0]))
            return word[0];
    return 0;
}

/* The descriptor leads to a vector of pairs, whose length comes before it. The second of a pair is
 * what the loader has allocated for a library's storage. */
static uint8_t *put_tls_blocks(uint8_t *to, struct scan *scan, uintptr_t handle)
{
    const size_t pair = 2 * sizeof handle;
#if defined(__aarch64__)
    const uintptr_t place = handle + descriptor_size;
#else
    const uintptr_t place = handle + sizeof handle;
#endif

    if (scan_copy(scan, place, sizeof place) != sizeof place)
        return to;
    uintptr_t vector = *scan->piece;
    if (scan_copy(scan, vector - pair, pair) != pair || *scan->piece > TLS_BLOCKS_MAX)
        return to;
    size_t count = scan_copy(scan, vector + pair, *scan->piece * pair) / pair;
    for (size_t i = 0; i < count; i++)
        if (scan_is_pointer(scan, scan->piece[2 * i + 1]))
            to = meta_put_number(to, SNAPSHOT_TLS_BLOCK, scan->piece[2 * i + 1]);
    return to;
}

static uint8_t *put_thread(uint8_t *to, struct scan *scan, const struct stopped_thread *thread)
{
    const struct context *context = &thread->context;

    to = meta_put_number(to, SNAPSHOT_TID, (uint64_t)thread->tid);
    to = meta_put_number(to, SNAPSHOT_HANDLE, context->handle);
    to = meta_put_number(to, SNAPSHOT_STACK_POINTER, context->stack_pointer);
    if (thread->stop_state == THREAD_STOPPED) {
        to = meta_put_number(to, SNAPSHOT_STACK_BASE, find_stack_base(scan, context->handle));
        to = put_tls_blocks(to, scan, context->handle);
    } else {
        to = meta_put_number(to, SNAPSHOT_NOT_STOPPED, 1);
    }
    for (size_t i = 0; i < context->register_count; i++)
        if (scan_is_pointer(scan, context->registers[i]))
            to = meta_put_number(to, SNAPSHOT_REGISTER, context->registers[i]);
    return to;
}

/* What a thread has returned stays in its descriptor, which is on this list until it is joined. */
static uint8_t *put_unjoined(uint8_t *to, struct scan *scan)
{
    uintptr_t link = thread_list;

    for (size_t i = 0; link && i < STOP_MAX_THREADS; i++) {
        if (scan_copy(scan, link, sizeof link) != sizeof link ||
            (link = *scan->piece) == thread_list || !scan_is_pointer(scan, link))
            break;
        to = meta_put_number(to, SNAPSHOT_UNJOINED, link - link_offset);
    }
    return to;
}

static uint8_t *put_area(uint8_t *to, const struct area *area)
{
    uint8_t numbers[3 * VARINT_MAX];
    uint8_t *end = varint_put(varint_put(numbers, area->start), area->end - area->start);

    return meta_put_bytes(to, SNAPSHOT_AREA, numbers, (size_t)(end - numbers));
}

int roots_chunk_write(struct scan *scan, const struct stopped_threads *stopped,
                      enum snapshot_cause cause, unsigned flags, int64_t pause)
{
    ask_libc();
    const uint64_t facts[] = {[SNAPSHOT_NUMBER] = scan->number,
                              [SNAPSHOT_CAUSE] = cause,
                              [SNAPSHOT_PAUSE] = (uint64_t)pause,
                              [SNAPSHOT_WORD_SIZE] = sizeof(uintptr_t),
                              [SNAPSHOT_POINTER_CHUNKS] = scan->chunk_count,
                              [SNAPSHOT_FLAGS] =
                                  flags | (allocator.code.size ? SNAPSHOT_OWN_ALLOCATOR : 0) |
                                  (scan->is_cut || stopped->is_cut ? SNAPSHOT_CUT : 0),
                              [SNAPSHOT_ALLOCATOR] = (uintptr_t)allocator.next.malloc,
                              [SNAPSHOT_LOADER] = runtime.loader.start,
                              [SNAPSHOT_TLS_BELOW] = tls_below,
                              [SNAPSHOT_TLS_ABOVE] = tls_above,
                              [SNAPSHOT_MAIN_STACK] = getauxval(AT_RANDOM)};
    size_t size = CHUNK_HEAD_SIZE +
                  ITEM_BYTES * (COUNT_OF(facts) + STOP_MAX_THREADS + scan->area_count +
                                stopped->count * (4 + CONTEXT_MAX_REGISTERS + TLS_BLOCKS_MAX));
    uint8_t *chunk = runtime_pages(size);

    if (!chunk)
        return -ENOMEM;
    uint8_t *to = chunk + CHUNK_HEAD_SIZE;
    for (unsigned tag = SNAPSHOT_NUMBER; tag < COUNT_OF(facts); tag++)
        to = meta_put_number(to, tag, facts[tag]);
    for (size_t i = 0; i < scan->area_count; i++)
        if (scan->areas[i].is_scanned)
            to = put_area(to, &scan->areas[i]);
    for (size_t i = 0; i < stopped->count; i++)
        if (stopped->threads[i].stop_state != THREAD_GONE)
            to = put_thread(to, scan, &stopped->threads[i]);
    to = put_unjoined(to, scan);
    bool is_written =
        recorder.add_chunk(CHUNK_SNAPSHOT, chunk, (size_t)(to - chunk) - CHUNK_HEAD_SIZE);
    runtime_free_pages(chunk, size);
    return is_written ? 0 : -EIO;
}
