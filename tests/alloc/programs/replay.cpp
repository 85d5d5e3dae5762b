/* Replays the malloc heap in the trace's order. Usage: replay TRACE [LOWEST HIGHEST]
 *
 * For each process it prints the frees of blocks that were not live, the addresses that were live
 * twice, and how many blocks with a size in the range it made, inherited and left. */
#include <cstring>
#include <map>
#include <unordered_map>

#include "litl_reader.h"
#include "say.h"

struct heap {
    std::unordered_map<uint64_t, uint64_t> live;
    long unknown, twice, made, inherited;
};

static uint64_t lowest, highest;

static bool is_counted(uint64_t size)
{
    return size >= lowest && size <= highest;
}

static long count_live(const heap &of)
{
    long count = 0;

    for (const auto &block : of.live)
        count += is_counted(block.second);
    return count;
}

static void apply(heap &to, const litl_event_t *event)
{
    bool is_free = event->kind == LITL_KIND_FREE;
    uint64_t old = is_free ? event->address : event->old_address;

    if (old && (event->address || !event->size))
        to.unknown += !to.live.erase(old);
    if (!is_free && event->address) {
        to.twice += static_cast<long>(to.live.count(event->address));
        to.live[event->address] = event->size;
        to.made += is_counted(event->size);
    }
}

int main(int argc, char **argv)
{
    std::map<const litl_process_info_t *, heap> heaps;
    std::multimap<int64_t, const litl_process_info_t *> forks;
    litl_reader_t *reader = litl_reader_new(0);
    const litl_process_info_t *process;
    const litl_event_t *event;
    int result;

    REQUIRE(!litl_reader_add(reader, argv[1]));
    lowest = argc > 3 ? strtoull(argv[2], nullptr, 10) : 1;
    highest = argc > 3 ? strtoull(argv[3], nullptr, 10) : 0;
    for (size_t i = 0; (process = litl_reader_process(reader, i)); i++)
        if (process->parent)
            forks.emplace(process->fork_time, process);
    while ((result = litl_reader_next(reader, &event)) > 0) {
        for (; !forks.empty() && forks.begin()->first < event->time; forks.erase(forks.begin())) {
            process = forks.begin()->second;
            heaps[process].live = heaps[process->parent].live;
            heaps[process].inherited = count_live(heaps[process]);
        }
        if (!strcmp(event->name, "malloc"))
            apply(heaps[event->thread->process], event);
    }
    REQUIRE(!result);
    for (size_t i = 0; (process = litl_reader_process(reader, i)); i++) {
        const heap &its = heaps[process];

        REQUIRE(!process->lost);
        printf("%s unknown=%ld twice=%ld made=%ld inherited=%ld left=%ld\n",
               process->parent ? "forked" : "started", its.unknown, its.twice, its.made,
               its.inherited, count_live(its));
    }
    litl_reader_free(reader);
    return 0;
}
