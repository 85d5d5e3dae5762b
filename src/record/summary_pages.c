/* The two page samples that a summary keeps. They follow its totals, in each copy and at the end.
 */
#include "config.h"

#include "format/page_samples.h"
#include "record/summary.h"
#include "record/summary_state.h"
#include "record/trace.h"

static uint64_t fact_of(const uint8_t *chunk, enum page_sample_tag tag)
{
    return page_sample_fact(chunk + CHUNK_HEAD_SIZE, load32(chunk + 8), tag);
}

void summary_add_page_sample(struct registry *registry, struct trace *trace, const uint8_t *chunk)
{
    struct summary *summary = trace->summary;
    uint8_t *copy = sys_alloc_mapped(chunk_total_size(chunk) + VARINT_MAX);

    if (!copy)
        return;
    memcpy(copy, chunk, chunk_total_size(chunk));
    if (summary->latest_pages != summary->largest_pages)
        sys_free(summary->latest_pages);
    summary->latest_pages = copy;
    if (!summary->largest_pages ||
        fact_of(copy, PAGES_RESIDENT) >= fact_of(summary->largest_pages, PAGES_RESIDENT)) {
        sys_free(summary->largest_pages);
        summary->largest_pages = copy;
    }
    /* The last totals are about to be written. */
    if (fact_of(copy, PAGES_CAUSE) != PAGES_AT_EXIT)
        summary_commit(registry, trace);
}

/* The totals are whole without them. */
void summary_put_page_samples(struct summary *summary)
{
    const uint8_t *latest = summary->latest_pages, *largest = summary->largest_pages;

    if (largest != latest)
        tables_put_bytes(summary->tables, largest, chunk_total_size(largest));
    if (latest)
        tables_put_bytes(summary->tables, latest, chunk_total_size(latest));
}

void summary_free_page_samples(struct summary *summary)
{
    if (summary->latest_pages != summary->largest_pages)
        sys_free(summary->latest_pages);
    sys_free(summary->largest_pages);
}
