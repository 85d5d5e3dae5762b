/* Answers questions about a range of addresses from a page sample. */
#include "config.h"

#include "read/page_samples.h"

size_t page_sample_first_run(const struct page_sample *sample, uint64_t address)
{
    size_t low = 0;

    for (size_t high = sample->runs.count, middle; low < high;)
        if (sample->runs.items[middle = low + (high - low) / 2].end <= address)
            low = middle + 1;
        else
            high = middle;
    return low;
}

size_t page_sample_first_mapping(const struct page_sample *sample, uint64_t address)
{
    size_t low = 0;

    for (size_t high = sample->mappings.count, middle; low < high;)
        if (sample->mappings.items[middle = low + (high - low) / 2].end <= address)
            low = middle + 1;
        else
            high = middle;
    return low;
}

const struct page_mapping *page_sample_mapping_at(const struct page_sample *sample,
                                                  uint64_t address)
{
    size_t index = page_sample_first_mapping(sample, address);

    return index < sample->mappings.count && sample->mappings.items[index].start <= address
               ? &sample->mappings.items[index]
               : NULL;
}

/* How much of `amount`, spread evenly over `whole`, lies in the first `part` of that. */
static uint64_t share(uint64_t amount, uint64_t part, uint64_t whole)
{
    if (part >= whole || amount >= whole)
        return MIN(amount, part);
    double exact = (double)amount * ((double)part / (double)whole);
    return exact < (double)amount ? (uint64_t)exact : amount;
}

static void measure_runs(const struct page_sample *sample, uint64_t start, uint64_t end,
                         struct page_totals *totals, uint64_t *by_node)
{
    for (size_t i = page_sample_first_run(sample, start);
         i < sample->runs.count && sample->runs.items[i].start < end; i++) {
        const struct page_run *run = &sample->runs.items[i];
        uint64_t size = run->end - run->start;
        uint64_t bytes = share(run->resident, MIN(end, run->end) - run->start, size) -
                         share(run->resident, MAX(start, run->start) - run->start, size);

        totals->resident += bytes;
        totals->huge += run->is_huge ? bytes : 0;
        if (run->node == PAGES_NO_NODE)
            totals->without_node += bytes;
        else if (by_node)
            by_node[run->node] += bytes;
    }
}

/* Each mapping's huge pages are spread over what it has resident. */
static uint64_t estimate_huge(const struct page_sample *sample, uint64_t start, uint64_t end)
{
    uint64_t huge = 0;

    for (size_t i = page_sample_first_mapping(sample, start);
         i < sample->mappings.count && sample->mappings.items[i].start < end; i++) {
        const struct page_mapping *mapping = &sample->mappings.items[i];
        struct page_totals part = {0};

        if (!mapping->huge)
            continue;
        measure_runs(sample, MAX(start, mapping->start), MIN(end, mapping->end), &part, NULL);
        huge += share(mapping->huge, part.resident, mapping->resident);
    }
    return huge;
}

void page_sample_measure(const struct page_sample *sample, uint64_t start, uint64_t end,
                         struct page_totals *totals, uint64_t *by_node)
{
    uint64_t huge = totals->huge;

    if (start >= end)
        return;
    measure_runs(sample, start, end, totals, by_node);
    if (sample->info.flags & PAGES_HUGE_BY_MAPPING)
        totals->huge = huge + estimate_huge(sample, start, end);
}

void page_sample_sum_mappings(struct page_sample *sample)
{
    for (size_t i = 0; i < sample->mappings.count; i++) {
        struct page_mapping *mapping = &sample->mappings.items[i];
        struct page_totals totals = {0};

        measure_runs(sample, mapping->start, mapping->end, &totals, NULL);
        mapping->resident = totals.resident;
        mapping->huge = sample->info.flags & PAGES_HUGE_BY_MAPPING
                            ? MIN(mapping->huge, totals.resident)
                            : totals.huge;
    }
}
