/* Finds the resident pages of a mapping, in the best way that the kernel has.
 *
 * PAGEMAP_SCAN, of Linux 6.7, gives just those. Otherwise smaps gives their count, and pagemap or
 * mincore their places. Those two also show pages that do not count: that of zeros, and for mincore
 * the cached pages of a file. */
#include "config.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/pages/gather.h"

/* The kernel's pm_scan_arg and page_region, which a build's headers may be too old for. */
struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_room, most_pages;
    uint64_t inverted, required, any_of, returned;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGES _IOWR('f', 16, struct scan_request)
enum { IS_PRESENT = 1 << 3, IS_ZERO_PAGE = 1 << 5, IS_HUGE = 1 << 6 };

/* The program's mmap waits while the kernel scans. */
#define PAGES_IN_ONE_SCAN 65536

#define ENTRY_PRESENT ((uint64_t)1 << 63)
#define ENTRY_EXCLUSIVE ((uint64_t)1 << 56)

/* Those two take time for each page that is not there too, and a sanitizer maps terabytes, as do
 * a thousand threads with large stacks. A mapping gets a share for each resident page, and a part
 * of what the whole sample has to spare. */
#define MOST_ABSENT_PAGES ((uint64_t)1 << 20)
#define MOST_ABSENT_FOR_EACH 256

/* musl's ioctl takes an int. */
static long scan(int pagemap, struct scan_request *request)
{
    return syscall(SYS_ioctl, pagemap, SCAN_PAGES, request);
}

bool residency_can_scan(int pagemap)
{
    return pagemap >= 0 &&
           !scan(pagemap, &(struct scan_request){.size = sizeof(struct scan_request)});
}

static void add(struct gathering *gathering, uint64_t first, uint64_t count, bool is_doubtful,
                bool is_huge)
{
    runs_add(&gathering->runs, (struct resident_run){first, count, count, is_doubtful ? count : 0,
                                                     .is_huge = is_huge});
}

static void add_by_scan(struct gathering *gathering)
{
    struct scan_region *regions = (struct scan_region *)gathering->batch.words;
    unsigned bits = gathering->page_bits;
    struct scan_request request = {
        .size = sizeof request,
        .start = gathering->mapping.start,
        .end = gathering->mapping.end,
        .regions = (uintptr_t)regions,
        /* The kernel's own buffer holds 512, and with more some releases misreport their end. */
        .region_room = 512,
        .most_pages = PAGES_IN_ONE_SCAN,
        .inverted = IS_ZERO_PAGE,
        .required = IS_PRESENT | IS_ZERO_PAGE,
        .returned = IS_PRESENT | (gathering->request.is_detailed ? IS_HUGE : 0)};

    for (long count;
         request.start < request.end && (count = scan(gathering->pagemap, &request)) >= 0;
         request.start = request.walk_end) {
        for (long i = 0; i < count; i++)
            add(gathering, regions[i].start >> bits, (regions[i].end - regions[i].start) >> bits,
                false, regions[i].categories & IS_HUGE);
        if (request.walk_end <= request.start)
            break;
    }
}

enum presence { ABSENT, DOUBTFUL, SURE };

/* Leaves a presence in each of the batch's first bytes, and gives their count. */
static size_t look_at(struct gathering *gathering, uint64_t page, uint64_t left)
{
    size_t count = (size_t)MIN(left, COUNT_OF(gathering->batch.words));
    const uint64_t *entries = gathering->batch.words;
    unsigned char *found = gathering->batch.bytes;

    if (gathering->pagemap >= 0) {
        ssize_t size = pread(gathering->pagemap, found, count * sizeof *entries,
                             (off_t)(page * sizeof *entries));

        count = (size_t)MAX(size, 0) / sizeof *entries;
        for (size_t i = 0; i < count; i++)
            found[i] = !(entries[i] & ENTRY_PRESENT)  ? ABSENT
                       : entries[i] & ENTRY_EXCLUSIVE ? SURE
                                                      : DOUBTFUL;
        return count;
    }
    if (syscall(SYS_mincore, (uintptr_t)(page << gathering->page_bits),
                count << gathering->page_bits, found))
        return 0;
    for (size_t i = 0; i < count; i++)
        found[i] = found[i] & 1 ? DOUBTFUL : ABSENT;
    return count;
}

static bool looks_on(const struct gathering *gathering, uint64_t passed, uint64_t resident,
                     uint64_t sure)
{
    return (sure < resident || (gathering->doubts_smaps && gathering->pagemap >= 0 &&
                                gathering->mapping.flags & PAGES_WRITABLE)) &&
           passed < MIN(gathering->spare_looks, MOST_ABSENT_PAGES) +
                        MAX(resident, sure) * MOST_ABSENT_FOR_EACH;
}

static void add_by_looking(struct gathering *gathering)
{
    struct proc_mapping *mapping = &gathering->mapping;
    const unsigned char *found = gathering->batch.bytes;
    uint64_t first = mapping->start >> gathering->page_bits, page = first;
    uint64_t end = mapping->end >> gathering->page_bits, sure = 0, seen = 0, latest = 0;
    uint64_t resident = MIN(mapping->resident >> gathering->page_bits, end - first);

    gathering->listed_pages += resident;
    if (resident == end - first) {
        add(gathering, first, resident, false, false);
        return;
    }
    /* The count is a moment old, so it takes a batch more than that. */
    for (size_t count; page < end && looks_on(gathering, page - first, resident, sure - latest) &&
                       (count = look_at(gathering, page, end - page));
         page += count) {
        latest = 0;
        for (size_t i = 0, next; i < count; i = next) {
            for (next = i + 1; next < count && found[next] == found[i];)
                next++;
            if (found[i] == ABSENT)
                continue;
            add(gathering, page + i, next - i, found[i] == DOUBTFUL, false);
            seen += next - i;
            latest += found[i] == SURE ? next - i : 0;
        }
        sure += latest;
    }
    uint64_t passed = page - first, share = MAX(resident, sure) * MOST_ABSENT_FOR_EACH;
    gathering->spare_looks -= MIN(passed - MIN(share, passed), gathering->spare_looks);
    if (gathering->doubts_smaps && sure > resident) {
        mapping->huge += (sure - resident) << gathering->page_bits;
        resident = sure;
    }
    /* What has not been found lies somewhere in the rest. */
    if (seen < resident)
        runs_add(
            &gathering->runs,
            (struct resident_run){page, end - page, .resident = MIN(resident - seen, end - page)});
    runs_settle(&gathering->runs, first, resident);
}

void residency_add(struct gathering *gathering)
{
    if (gathering->can_scan)
        add_by_scan(gathering);
    else
        add_by_looking(gathering);
}
