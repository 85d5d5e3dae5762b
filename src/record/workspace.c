/* Keeps at most one workspace for each processor. A thread stays with the one that it used last,
 * which is in its cache, until it finds another thread there. */
#include "config.h"

#include "record/workspace.h"

#include <sched.h>

#include "base/bytes.h"
#include "format/compress.h"
#include "record/address_space.h"
#include "record/guard.h"

#define WORKSPACES 256

/* Apart, so that two threads' locks share no cache line. */
static struct {
    _Alignas(64) struct workspace workspace;
} table[WORKSPACES];
static atomic_uint used; /* no workspace past this has ever been locked */

static bool is_enough(const struct workspace *workspace, size_t capacity, bool compresses)
{
    return workspace->capacity >= capacity && (workspace->compressor || !compresses);
}

static void empty(struct workspace *workspace)
{
    if (workspace->packer)
        address_space_give_back(workspace->size);
    sys_free(workspace->packer);
    workspace->packer = workspace->compressor = NULL;
    workspace->capacity = 0;
}

static bool enlarge(struct workspace *workspace, size_t capacity, bool compresses, bool is_needed)
{
    if (is_enough(workspace, capacity, compresses))
        return true;
    capacity = MAX(capacity, workspace->capacity);
    compresses |= workspace->compressor != NULL;

    size_t packer = round_up(packer_size_for(capacity), 64);
    size_t compressor = compresses ? round_up(compress_workspace_size(), 64) : 0;
    size_t size = packer + compressor + pack_bound(capacity) * (compresses ? 2 : 1);
    char *memory = is_needed                    ? sys_alloc(size)
                   : address_space_allows(size) ? sys_alloc_mapped(size)
                                                : NULL;
    if (!memory)
        return false;
    empty(workspace);
    address_space_take(size);
    workspace->size = size;
    workspace->capacity = capacity;
    workspace->packer = (struct packer *)memory;
    workspace->compressor = compresses ? memory + packer : NULL;
    workspace->chunks = (uint8_t *)memory + packer + compressor;
    return true;
}

static struct workspace *lock_number(unsigned number)
{
    for (unsigned seen = used; seen <= number;)
        if (atomic_compare_exchange_weak(&used, &seen, number + 1))
            break;
    lock_take(&table[number].workspace.lock);
    return &table[number].workspace;
}

static unsigned of_this_processor(void)
{
    return (unsigned)MAX(sched_getcpu(), 0) % WORKSPACES;
}

static struct workspace *take(size_t capacity, bool compresses, bool is_needed)
{
    if (!self.workspace || !lock_is_free(&table[self.workspace - 1].workspace.lock))
        self.workspace = of_this_processor() + 1;
    struct workspace *workspace = lock_number(self.workspace - 1);

    if (enlarge(workspace, capacity, compresses, false))
        return workspace;
    lock_release(&workspace->lock);
    /* Short of memory, threads take turns with what there is. */
    for (unsigned number = 0; number < used; number++) {
        if (is_enough(workspace = lock_number(number), capacity, compresses)) {
            self.workspace = number + 1;
            return workspace;
        }
        lock_release(&workspace->lock);
    }
    workspace = lock_number(self.workspace - 1);
    if (is_needed && enlarge(workspace, capacity, compresses, true))
        return workspace;
    lock_release(&workspace->lock);
    return NULL;
}

bool workspace_prepare(size_t capacity, bool compresses, bool is_needed)
{
    struct workspace *workspace = take(MIN(capacity, PACK_MAX_BYTES), compresses, is_needed);

    if (workspace)
        workspace_release(workspace);
    return workspace;
}

struct workspace *workspace_take(size_t capacity, bool compresses)
{
    struct workspace *workspace =
        compresses ? take(MIN(capacity, PACK_MAX_BYTES), true, false) : NULL;

    return workspace ? workspace : take(MIN(capacity, PACK_MAX_BYTES), false, false);
}

void workspace_release(struct workspace *workspace)
{
    lock_release(&workspace->lock);
}

void workspace_start_over(void)
{
    /* Not freed: the fork may have come in the middle of that. */
    for (unsigned number = 0; number < used; number++)
        if (!lock_is_free(&table[number].workspace.lock))
            table[number].workspace = (struct workspace){0};
}
