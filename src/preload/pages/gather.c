/* Puts a page sample together from its parts. */
#include "config.h"

#include "preload/pages/gather.h"

#include <errno.h>
#include <unistd.h>

#include "base/counter.h"
#include "record/page_services.h"

#define FACTS_BOUND ((size_t)PAGES_FACT_COUNT * (2 + VARINT_MAX))

/* A run takes about 4 bytes, and up to 19. Runs get half of the limit. */
#define LIMIT_FOR_EACH_RUN 40

/* The scan of some kernels takes the huge page of zeros for a resident one. */
static bool distrusts_scan;

/* In Linux 6.1, smaps lacks the huge pages that NUMA balancing has marked. */
static bool doubts_smaps;

/* Their static data is anonymous, and so has no path to tell it by. */
static void add_own_libraries(void)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));

    recorder.pages->add_own(__ehdr_start, (uintptr_t)_end - (uintptr_t)__ehdr_start);
    recorder.pages->add_own((void *)runtime.recorder_code.start, runtime.recorder_code.size);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Other threads may have changed the memory meanwhile, so the kernel is asked again, and the
 * reading that is nearer to the runs stays. False if the runs have far more than either. */
static bool read_status_again(struct gathering *gathering)
{
    uint64_t *facts = gathering->facts, *later = gathering->batch.words;
    uint64_t found = runs_total(&gathering->runs) << gathering->page_bits;

    memcpy(later, facts, sizeof gathering->facts);
    if (!proc_read_status(&gathering->lines, later))
        return true;
    uint64_t before = facts[PAGES_RESIDENT] + facts[PAGES_HUGETLB];
    uint64_t after = later[PAGES_RESIDENT] + later[PAGES_HUGETLB], most = MAX(before, after);
    if (distance(after, found) <= distance(before, found))
        memcpy(facts, later, sizeof gathering->facts);
    return found <= most + most / 8 + (16 << 20);
}

/* The runs cannot tell, since pagemap may have made up for most of what smaps lacks. */
static bool smaps_lacks_pages(const struct gathering *gathering, uint64_t first_reading)
{
    uint64_t listed = gathering->listed_pages << gathering->page_bits;

    return listed + listed / 256 + (2 << 20) < MIN(first_reading, gathering->facts[PAGES_RESIDENT]);
}

static bool put_mappings(struct gathering *gathering, uint8_t *start, const uint8_t *end)
{
    gathering->to = start;
    gathering->runs = (struct run_list){gathering->runs.items, .room = gathering->runs.room};
    if (gathering->request.is_detailed)
        nodes_put_policy(gathering, 0);
    gathering->pagemap = proc_open_own("pagemap");
    gathering->can_scan = !distrusts_scan && residency_can_scan(gathering->pagemap);
    gathering->has_smaps = !gathering->can_scan || gathering->facts[PAGES_HUGETLB];
    gathering->doubts_smaps = doubts_smaps;
    gathering->listed_pages = 0;
    gathering->spare_looks = GATHER_SPARE_LOOKS;
    /* It may share a mapping with the program's blocks, so it must not grow once that is counted.
     */
    if (!gathering->can_scan)
        memset(&gathering->batch, 0, sizeof gathering->batch);
    bool is_read = mappings_put(gathering, end);
    int errnum = errno;
    if (gathering->pagemap >= 0)
        close(gathering->pagemap);
    errno = errnum;
    return is_read;
}

/* They come first, but are known last. */
static void put_facts(struct gathering *gathering, uint8_t *rest)
{
    uint8_t *to = gathering->batch.bytes;

    for (unsigned tag = PAGES_NUMBER; tag < PAGES_FACT_COUNT; tag++)
        if (gathering->facts[tag])
            to = meta_put_number(to, tag, gathering->facts[tag]);
    size_t size = (size_t)(to - gathering->batch.bytes);
    gathering->chunk =
        (uint8_t *)memcpy(rest - size, gathering->batch.bytes, size) - CHUNK_HEAD_SIZE;
    gathering->payload_size = size + (size_t)(gathering->to - rest);
}

static bool fill(struct gathering *gathering, uint8_t *start)
{
    const struct sample_request *request = &gathering->request;
    size_t room = request->size_limit - FACTS_BOUND;
    uint64_t *facts = gathering->facts;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);

    if (!proc_read_status(&gathering->lines, facts) ||
        !put_mappings(gathering, start, start + room / 8 * 3))
        return false;
    uint64_t first_reading = facts[PAGES_RESIDENT];
    if (!read_status_again(gathering) && gathering->can_scan) {
        distrusts_scan = true;
        if (!put_mappings(gathering, start, start + room / 8 * 3))
            return false;
    }
    if (!gathering->can_scan && !doubts_smaps && smaps_lacks_pages(gathering, first_reading)) {
        doubts_smaps = true;
        if (!put_mappings(gathering, start, start + room / 8 * 3))
            return false;
    }
    facts[PAGES_NUMBER] = request->number;
    facts[PAGES_TIME] = (uint64_t)request->time;
    facts[PAGES_PAGE_SIZE] = (uint64_t)1 << gathering->page_bits;
    facts[PAGES_CAUSE] = request->cause;
    if (request->is_detailed)
        facts[PAGES_FLAGS] = PAGES_DETAILED | (gathering->can_scan ? 0 : PAGES_HUGE_BY_MAPPING);
    threads_put(gathering, start + room / 2);
    nodes_put_runs(gathering, start + room);
    facts[PAGES_DURATION] = (uint64_t)(clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    put_facts(gathering, start);
    return true;
}

struct gathering *gather_sample(const struct sample_request *request)
{
    size_t run_room = request->size_limit / LIMIT_FOR_EACH_RUN;
    size_t size = sizeof(struct gathering) + run_room * sizeof(struct resident_run) +
                  CHUNK_HEAD_SIZE + request->size_limit + VARINT_MAX;
    struct gathering *gathering = runtime_pages(size);

    if (!gathering) {
        errno = ENOMEM;
        return NULL;
    }
    add_own_libraries();
    gathering->mapped_size = size;
    gathering->request = *request;
    gathering->page_bits = (unsigned)__builtin_ctzl((unsigned long)sysconf(_SC_PAGESIZE));
    gathering->runs = (struct run_list){(struct resident_run *)(gathering + 1), .room = run_room};
    if (fill(gathering,
             (uint8_t *)(gathering->runs.items + run_room) + CHUNK_HEAD_SIZE + FACTS_BOUND))
        return gathering;
    int errnum = errno;
    gather_free(gathering);
    errno = errnum;
    return NULL;
}

void gather_free(struct gathering *gathering)
{
    runtime_free_pages(gathering, gathering->mapped_size);
}
