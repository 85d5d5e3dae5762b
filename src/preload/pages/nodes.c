/* Writes a sample's runs, split by NUMA node if it is detailed, and memory policies.
 *
 * move_pages with no targets only tells where pages are. hwloc's call on top of it gives one set of
 * nodes for a whole range, and allocates. One page is asked for in each stride. Those are primes,
 * so that they fall on all nodes alike where pages are interleaved. */
#include "config.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "preload/pages/gather.h"
#include "preload/pages/numa_maps.h"

#define USUAL_PROBES 16384
#define USUAL_LONGEST_STRIDE ((uint64_t)256 << 10) /* in bytes: four probes for each MiB */
#define MOST_PROBES 262144
#define LARGE_RUN 64  /* pages; special ones, such as the vDSO, have no node either */
#define PIECE_BYTES 4 /* on average, at most */

/* An item of runs is opened before its size is known, with the longest form of a varint. */
#define RUNS_HEAD_SIZE (1 + VARINT_MAX)

struct piece_cursor {
    size_t run;
    uint64_t done; /* of its pages */
};

struct writing {
    struct gathering *gathering;
    const uint8_t *end;
    uint64_t stride, next;
    uint64_t resident;      /* of `held` */
    struct stored_run held; /* may yet grow */
    struct numa_maps numa_maps;
};

static uint64_t next_prime(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    return number;
}

/* No machine has 11 nodes, but some have 3 or 6. */
static uint64_t choose_stride(const struct gathering *gathering, size_t room)
{
    uint64_t pages = runs_total(&gathering->runs);
    uint64_t longest = (USUAL_LONGEST_STRIDE >> gathering->page_bits) * 15 / 16;
    uint64_t wanted = longest < 11 ? 0 : MIN(pages / USUAL_PROBES, longest);
    uint64_t needed = pages / MIN(MOST_PROBES, room / PIECE_BYTES + 1);

    return wanted || needed ? next_prime(MAX(MAX(wanted, needed + 1), 11)) : 1;
}

/* Moves to the next piece, and gives the size of this one. A piece starts at a multiple of its
 * step, or with its run. */
static uint64_t pass_piece(const struct writing *writing, struct piece_cursor *cursor)
{
    const struct resident_run *run = &writing->gathering->runs.items[cursor->run];
    uint64_t step = writing->stride * (run->count / run->resident);

    if (run->resident < run->count)
        step |= 1;
    uint64_t count = MIN(step - (run->first + cursor->done) % step, run->count - cursor->done);
    if ((cursor->done += count) == run->count)
        *cursor = (struct piece_cursor){cursor->run + 1, 0};
    return count;
}

static void put_held(struct writing *writing)
{
    writing->held.holes = writing->held.count - writing->resident;
    if (writing->resident &&
        (size_t)(writing->end - writing->gathering->to) >= STORED_RUN_BOUND + VARINT_MAX)
        writing->gathering->to =
            stored_run_put(writing->gathering->to, &writing->next, &writing->held);
    writing->resident = writing->held.count = 0;
}

/* Takes `count` pages of a run, after `done`. */
static void put_piece(struct writing *writing, const struct resident_run *run, uint64_t done,
                      uint64_t count, uint16_t node)
{
    if (!done || node != writing->held.node) {
        put_held(writing);
        writing->held =
            (struct stored_run){run->first + done, .node = node, .is_huge = run->is_huge};
    }
    uint64_t resident = runs_share(run->resident, done + count, run->count) -
                        runs_share(run->resident, done, run->count);
    writing->held.count += count;
    writing->resident += MIN(resident, count);
}

/* What the runs that are still to come may need. */
static bool is_short_of_room(const struct writing *writing, size_t run)
{
    const struct gathering *gathering = writing->gathering;

    return (size_t)(writing->end - gathering->to) <
           (gathering->runs.count - run) * 12 + 4 * STORED_RUN_BOUND;
}

/* False if the kernel refuses. */
static bool put_batch(struct writing *writing, struct piece_cursor *cursor)
{
    struct gathering *gathering = writing->gathering;
    const struct run_list *runs = &gathering->runs;
    size_t count = 0;

    for (struct piece_cursor ahead = *cursor; count < GATHER_BATCH && ahead.run < runs->count;
         pass_piece(writing, &ahead))
        gathering->batch.pages[count++] =
            (void *)(uintptr_t)((runs->items[ahead.run].first + ahead.done)
                                << gathering->page_bits);
    if (syscall(SYS_move_pages, 0L, count, gathering->batch.pages, NULL, gathering->batch.nodes,
                0L))
        return false;
    gathering->facts[PAGES_FLAGS] |= PAGES_HAS_NODES;
    gathering->facts[PAGES_NODE_STRIDE] = writing->stride << gathering->page_bits;
    for (size_t i = 0; i < count; i++) {
        const struct resident_run *run = &runs->items[cursor->run];
        unsigned answer = (unsigned)gathering->batch.nodes[i];
        uint64_t done = cursor->done;

        if (is_short_of_room(writing, cursor->run))
            return false;
        /* A probe that falls into a hole says nothing of the pages around it. */
        uint16_t node = answer < PAGES_MAX_NODES             ? (uint16_t)answer
                        : done && run->resident < run->count ? writing->held.node
                                                             : PAGES_NO_NODE;
        if (node == PAGES_NO_NODE && run->resident == run->count && run->count >= LARGE_RUN)
            node = numa_maps_node_at(&writing->numa_maps, (uintptr_t)gathering->batch.pages[i]);
        put_piece(writing, run, done, pass_piece(writing, cursor), node);
    }
    return true;
}

void nodes_put_runs(struct gathering *gathering, const uint8_t *end)
{
    const struct run_list *runs = &gathering->runs;
    uint8_t *head = gathering->to;
    size_t room = (size_t)(end - head);
    struct writing writing = {
        gathering, end, .stride = choose_stride(gathering, room - MIN(runs->count * 16, room)),
        .numa_maps.lines = &gathering->lines};
    struct piece_cursor cursor = {0};

    gathering->to += RUNS_HEAD_SIZE;
    while (gathering->request.is_detailed && cursor.run < runs->count &&
           put_batch(&writing, &cursor))
        continue;
    numa_maps_close(&writing.numa_maps);
    for (; cursor.run < runs->count; cursor = (struct piece_cursor){cursor.run + 1, 0})
        put_piece(&writing, &runs->items[cursor.run], cursor.done,
                  runs->items[cursor.run].count - cursor.done, PAGES_NO_NODE);
    put_held(&writing);
    head[0] = 2 * PAGES_RUNS + 1;
    head[1] = 0;
    store64(head + 2, (uint64_t)(gathering->to - head) - RUNS_HEAD_SIZE);
}

/* Without MPOL_F_NODE, the kernel does not look at the page. */
void nodes_put_policy(struct gathering *gathering, uint64_t address)
{
    const unsigned long of_address = 2, mode_bits = 0xFF;
    unsigned long *nodes = (unsigned long *)gathering->batch.bytes;
    uint8_t numbers[3 * VARINT_MAX];
    int mode = 0;

    if (syscall(SYS_get_mempolicy, &mode, nodes, (unsigned long)PAGES_MAX_NODES, (uintptr_t)address,
                address ? of_address : 0) ||
        !(mode & mode_bits))
        return;
    uint64_t mask = sizeof *nodes < 8 ? (uint64_t)nodes[1] << 32 | nodes[0] : nodes[0];
    uint8_t *end = varint_put(varint_put(numbers, mode & mode_bits), mask);
    gathering->to = meta_put_bytes(gathering->to, PAGES_POLICY, numbers, (size_t)(end - numbers));
}
