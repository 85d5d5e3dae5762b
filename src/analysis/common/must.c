/* Ends a command that has run out of memory, and asks for memory that is faster. */
#include "config.h"

#include "analysis/common/must.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "base/pages.h"
#include "format/outfile.h"

void (*must_clean_up)(void);

void must_give_up(void)
{
    if (must_clean_up)
        must_clean_up();
    outfile_abandon();
    fputs("litl: out of memory; --rank, --pid or --until takes a part of the trace\n", stderr);
    _Exit(1);
}

/* All of its pages: realloc could not move a mapping that the advice had split. */
void must_prefer_huge_pages(void *block)
{
    size_t size = malloc_usable_size(block);
    size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);

    if (size >= 2 << 20)
        pages_prefer_huge((char *)block - lead, lead + size);
}
