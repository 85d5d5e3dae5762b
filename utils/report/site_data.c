/* The page's data on call sites, and on the ranks that hold their memory. */
#include "config.h"

#include "utils/report/memory_data.h"

#define SITES_PER_COLUMN 100
#define STACK_BYTES ((size_t)384 << 10)
#define PLACE_BYTES ((size_t)640 << 10)
#define CALLERS_MAX 60000
#define RANK_SITES_MAX 12000 /* for all ranks together */

static const char *const site_keys[SHARE_VALUES] = {"short_lived", "allocations", "bytes_allocated",
                                                    "live_blocks", "live_bytes",  "peak_bytes"};

static size_t place_of(struct view *view, struct page_names *places,
                       const struct location *location)
{
    return page_name(places, location, view_location_label(view, location));
}

static void put_site(struct view *view, struct calls *calls, const struct share *share,
                     size_t *cost)
{
    *cost += page_put_text(view, "site", view_location_label(view, share->site));
    for (size_t i = 0; i < SHARE_VALUES; i++)
        view_number(view, site_keys[i], UNIT_COUNT, share->values[i]);
    calls_unfold(calls, &share->origin);
    view_begin(view, "callers", '[');
    for (size_t i = 1; i < MIN(calls->stack.count, SITE_FRAMES) && *cost < STACK_BYTES; i++)
        *cost += page_put_text(view, NULL, view_location_label(view, calls->stack.items[i]));
    view_end(view, ']');
}

static int compare_callers(const void *a, const void *b)
{
    const struct site_caller *first = a, *second = b;
    int order = COMPARE(first->site, second->site);

    return order ? order : COMPARE(first->caller->id, second->caller->id);
}

static void put_sites(const struct query *query, struct page_names *places)
{
    struct view *view = query->view;
    struct shares shares = {.calls = query->calls, .order = 2};
    size_t cost = 0, next = 0, kept = 0;

    heap_sites(query->analysis, &shares,
               FIGURES(OF_RUN | SHORT_LIVED_BLOCKS, OF_RUN | ALLOCATED_BLOCKS,
                       OF_RUN | ALLOCATED_BYTES, LIVE_BLOCKS, LIVE_BYTES, OF_RUN | PEAK_BYTES));
    view_number(view, "site_count", UNIT_COUNT, shares.list.count);
    shares_keep_leaders(&shares, SITES_PER_COLUMN);
    site_callers_t callers = heap_site_callers(query->analysis, &shares);
    vec_sort(&callers, compare_callers);
    view_begin(view, "sites", '[');
    for (size_t i = 0; i < shares.list.count; i++) {
        view_begin(view, NULL, '{');
        put_site(view, query->calls, &shares.list.items[i], &cost);
        view_begin(view, "all_callers", '[');
        for (; next < callers.count && callers.items[next].site == i; next++) {
            size_t place =
                kept < CALLERS_MAX ? place_of(view, places, callers.items[next].caller) : 0;

            if (place)
                view_number(view, NULL, UNIT_COUNT, place);
            kept += place > 0;
        }
        view_end(view, ']');
        view_end(view, '}');
    }
    view_end(view, ']');
    view_flag(view, "has_all_callers", kept == callers.count);
    free(callers.items);
    shares_free(&shares);
}

static void put_rank_sites(const struct query *query, const struct heap_summary *summary,
                           struct page_names *places)
{
    struct view *view = query->view;
    size_t count = MIN(summary->rank_count, RANKS_MAX);
    rank_sites_t sites = heap_rank_sites(query->analysis, query->calls, &summary->of_peaks);
    size_t *firsts = must_alloc(summary->rank_count + 1, sizeof *firsts);

    VEC_FOR_EACH (site, &sites)
        firsts[site.rank + 1]++;
    for (size_t i = 0; i < summary->rank_count; i++)
        firsts[i + 1] += firsts[i];
    view_begin(view, "rank_sites", '[');
    for (size_t i = 0; i < count; i++) {
        size_t first = firsts[summary->ranks[i].number];
        size_t own = firsts[summary->ranks[i].number + 1] - first;

        view_begin(view, NULL, '{');
        view_number(view, "count", UNIT_COUNT, own);
        view_begin(view, "sites", '[');
        for (size_t n = 0; n < MIN(own, MIN(RANK_SITES_MAX / count, SITES_PER_COLUMN)); n++) {
            const struct rank_site *site = &sites.items[first + n];

            view_number(view, NULL, UNIT_COUNT, place_of(view, places, site->site));
            view_number(view, NULL, UNIT_BYTES, site->bytes);
            view_number(view, NULL, UNIT_BYTES, site->mean);
        }
        view_end(view, ']');
        view_end(view, '}');
    }
    view_end(view, ']');
    free(firsts);
    free(sites.items);
}

void page_put_sites(const struct query *query, const struct heap_summary *summary)
{
    struct page_names places = {.budget = PLACE_BYTES};

    command_rank_table(query->view, summary, RANKS_MAX);
    view_number(query->view, "mean_peak_bytes", UNIT_BYTES, summary->of_peaks.mean);
    if (summary->rank_count > 1)
        put_rank_sites(query, summary, &places);
    put_sites(query, &places);
    page_put_names(query->view, "places", &places);
}
