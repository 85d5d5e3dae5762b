/* Blocks whose nodes and huge pages are known, for a machine with three nodes. It prints each as
 * "NAME START SIZE", and fails if the sample before its one free has moved or touched a page. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define require(truth) ((truth) ? (void)0 : (perror(#truth), exit(1)))

enum { BIND = 2, INTERLEAVE = 3, PAGES = 3072 };

static char *place(const char *name, size_t size, int flags, int advice, long mode,
                   unsigned long nodes)
{
    char *start = mmap(NULL, size + 2 * MIB, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    require(start != MAP_FAILED);
    start += -(size_t)start % (2 * MIB);
    madvise(start, size, advice);
    require(!syscall(SYS_mbind, start, size, mode, &nodes, 64L, 0L));
    printf("%s %zu %zu\n", name, (size_t)start, size);
    return start;
}

static void find_nodes(char *start, int nodes[PAGES])
{
    void *pages[PAGES];

    for (size_t i = 0; i < PAGES; i++)
        pages[i] = start + i * 4096;
    require(!syscall(SYS_move_pages, 0L, (long)PAGES, pages, NULL, nodes, 0L));
}

int main(void)
{
    static int before[PAGES], after[PAGES];
    volatile char *zeros = place("zeros", 8 * MIB, 0, MADV_HUGEPAGE, BIND, 1);
    char *mixed = place("mixed", 12 * MIB, 0, MADV_NOHUGEPAGE, INTERLEAVE, 7);

    for (size_t at = 0; at < 8 * MIB; at += 4096)
        require(!zeros[at]);
    memset(mixed, 1, 6 * MIB);
    memset(place("small", MIB, 0, MADV_NOHUGEPAGE, BIND, 4), 1, MIB);
    memset(place("two", 48 * MIB, 0, MADV_NOHUGEPAGE, INTERLEAVE, 3), 1, 48 * MIB);
    memset(place("three", 48 * MIB, 0, MADV_NOHUGEPAGE, INTERLEAVE, 7), 1, 48 * MIB);
    memset(place("huge", 8 * MIB, 0, MADV_HUGEPAGE, BIND, 2), 1, 8 * MIB);
    memset(place("hugetlb", 4 * MIB, MAP_HUGETLB, MADV_NORMAL, BIND, 2), 1, 2 * MIB);
    find_nodes(mixed, before);
    usleep(2000); /* the least time between two readings before a release */
    free(malloc(8 * MIB));
    find_nodes(mixed, after);
    require(!memcmp(before, after, sizeof before));
    return 0;
}
