/* Memory and mappings. */
#include "config.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/pages.h"
#include "record/attached.h"
#include "record/own_memory.h"
#include "record/sys.h"

#ifndef MAP_NORESERVE
#define MAP_NORESERVE 0
#endif

#define ALIGNMENT ((size_t)64)

/* Lies just before what sys_alloc returns. */
struct allocation {
    void *start;
    size_t mapped; /* 0 if it came from malloc */
};

static atomic_bool bypasses_libc;

/* Attaching is for 64-bit processors whose mmap takes six arguments. */
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define MEMORY_CALL(name, ...) \
    (bypasses_libc ? syscall(SYS_##name, __VA_ARGS__) : (intptr_t)name(__VA_ARGS__))
#else
#define MEMORY_CALL(name, ...) name(__VA_ARGS__)
#endif

void sys_bypass_libc_memory(void)
{
    bypasses_libc = true;
}

size_t sys_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void *allocate(size_t size, bool may_malloc)
{
    struct allocation allocation = {.mapped = size + 2 * ALIGNMENT};

    if (allocation.mapped < size)
        return NULL;
    allocation.start = sys_map_anonymous(allocation.mapped, false);
    if (!allocation.start && may_malloc && !bypasses_libc)
        allocation = (struct allocation){calloc(1, allocation.mapped), 0};
    if (!allocation.start)
        return NULL;
    uintptr_t start = (uintptr_t)allocation.start;
    char *memory =
        (char *)allocation.start + (round_up(start + sizeof allocation, ALIGNMENT) - start);
    memcpy(memory - sizeof allocation, &allocation, sizeof allocation);
    return memory;
}

void *sys_alloc(size_t size)
{
    return allocate(size, true);
}

void *sys_alloc_mapped(size_t size)
{
    return allocate(size, false);
}

void sys_free(void *memory)
{
    struct allocation allocation;

    if (!memory)
        return;
    memcpy(&allocation, (char *)memory - sizeof allocation, sizeof allocation);
    if (allocation.mapped)
        sys_unmap(allocation.start, allocation.mapped);
    else
        free(allocation.start);
}

void sys_touch(void *start, size_t size)
{
    volatile char *bytes = start;
    size_t page = sys_page_size();

    bytes[0] = bytes[0];
    /* Reading first would make each page fault twice. */
    for (size_t at = page; at < size; at += page)
        bytes[at] = 0;
    bytes[size - 1] = bytes[size - 1];
}

#ifdef HAVE_MMAP
static void *map(size_t size, int flags, int fd, uint64_t offset)
{
    void *start =
        (void *)MEMORY_CALL(mmap, NULL, size, PROT_READ | PROT_WRITE, flags, fd, (off_t)offset);

    return start == MAP_FAILED ? NULL : start;
}

static void *listed(void *start, size_t size)
{
    if (start)
        own_memory_add(start, size);
    return start;
}

void *sys_map_unlisted(size_t size)
{
    return map(size, MAP_PRIVATE | PAGES_ANONYMOUS, -1, 0);
}

void *sys_map_anonymous(size_t size, bool populate)
{
    return listed(map(size, MAP_PRIVATE | PAGES_ANONYMOUS | (populate ? PAGES_POPULATE : 0), -1, 0),
                  size);
}

void *sys_map_file(int fd, uint64_t offset, size_t size)
{
    return listed(map(size, MAP_SHARED, fd, offset), size);
}

void sys_unmap(void *start, size_t size)
{
    own_memory_remove(start, size);
    (void)MEMORY_CALL(munmap, start, size);
}

void sys_blank(void *start, size_t size)
{
    int flags = MAP_PRIVATE | PAGES_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;

#ifdef __SANITIZE_THREAD__
    /* The sanitizer would take the new mapping for a write that races with the owner. */
    syscall(SYS_mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, 0L);
#else
    (void)MEMORY_CALL(mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, (off_t)0);
#endif
}
#else
void *sys_map_unlisted(size_t size)
{
    (void)size;
    return NULL;
}

void *sys_map_anonymous(size_t size, bool populate)
{
    (void)size, (void)populate;
    return NULL;
}

void *sys_map_file(int fd, uint64_t offset, size_t size)
{
    (void)fd, (void)offset, (void)size;
    return NULL;
}

void sys_unmap(void *start, size_t size)
{
    (void)start, (void)size;
}

void sys_blank(void *start, size_t size)
{
    (void)start, (void)size;
}
#endif

bool sys_can_map(void)
{
#ifdef HAVE_MMAP
    return true;
#else
    return false;
#endif
}

bool sys_can_populate(void)
{
    return PAGES_POPULATE != 0;
}

void sys_wipe_on_fork(void *start, size_t size)
{
#ifdef MADV_WIPEONFORK
    (void)MEMORY_CALL(madvise, start, size, MADV_WIPEONFORK);
#else
    (void)start, (void)size;
#endif
}

void sys_drop_on_fork(void *start, size_t size)
{
#ifdef MADV_DONTFORK
    if (!MEMORY_CALL(madvise, start, size, MADV_DONTFORK))
        own_memory_drop_on_fork(start, size);
#else
    (void)start, (void)size;
#endif
}
