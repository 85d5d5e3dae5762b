/* litl_heap pages: how the live blocks fill the pages that they touch. */
#include "config.h"

#include "utils/litl_heap/heap_command.h"

static uint64_t class_limit(unsigned class)
{
    return class < 64 ? (uint64_t)1 << class : UINT64_MAX;
}

static void put_classes(struct view *view, const struct heap_pages *found)
{
    static const struct heading sizes[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                           {"blocks", "blocks", UNIT_COUNT},
                                           {"bytes", "bytes", UNIT_BYTES},
                                           {"waste_bytes", "waste", UNIT_BYTES},
                                           {"pages", "pages", UNIT_COUNT}};
    static const struct heading runs[] = {{"up_to_bytes", "size up to", UNIT_BYTES},
                                          {"runs", "runs", UNIT_COUNT},
                                          {"bytes", "bytes", UNIT_BYTES}};

    view_table(view, "classes", sizes, COUNT_OF(sizes), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (found->sizes[i].live.blocks)
            view_whole_row(view, (uint64_t[]){class_limit(i), found->sizes[i].live.blocks,
                                              found->sizes[i].live.bytes, found->sizes[i].waste,
                                              found->sizes[i].pages});
    view_end_table(view, 0);
    view_break(view);
    view_say(view, "Runs of free space; the longest is %s", BYTES(found->longest_run));
    view_number(view, "longest_free_bytes", UNIT_BYTES, found->longest_run);
    view_table(view, "free_runs", runs, COUNT_OF(runs), "");
    for (unsigned i = 0; i < CLASSES; i++)
        if (found->free_runs[i].blocks)
            view_whole_row(view, (uint64_t[]){class_limit(i), found->free_runs[i].blocks,
                                              found->free_runs[i].bytes});
    view_end_table(view, 0);
}

int command_pages(struct query *query)
{
    static const struct heading headings[] = {{"pages", "pages", UNIT_COUNT},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"bytes", "bytes", UNIT_BYTES}};
    struct view *view = query->view;
    struct heap_pages found;

    heap_pages(query->analysis, query->calls, &found);
    uint64_t pages = found.sizes[CLASSES].pages, pinned = found.pins.totals[0];
    if (found.is_partial)
        notes_add(&view->notes, "only the pages of the %s blocks are counted.",
                  analysis_warnings(query->analysis).sample_interval ? "sampled" : "known");
    view_number(view, "page_size", UNIT_BYTES, found.page_size);
    view_number(view, "pages", UNIT_COUNT, pages);
    view_number(view, "pinned_pages", UNIT_COUNT, pinned);
    view_number(view, "pinned_bytes", UNIT_BYTES, found.pinned_bytes);
    view_say(view, "Live blocks %s: %s on %s page%s of %s%s", analysis_when(query->analysis).text,
             BYTES(found.sizes[CLASSES].live.bytes), COUNT(pages), PLURAL(pages),
             BYTES(found.page_size), found.has_other_page_sizes ? " or less" : "");
    put_classes(view, &found);
    view_break(view);
    view_say(view, "Pages pinned by small blocks that fill a quarter or less: %s (%s)",
             COUNT(pinned), BYTES(found.pinned_bytes));
    view_shares(view, "pinning_sites", &found.pins, headings, COUNT_OF(headings), query->limit,
                true);
    shares_free(&found.pins);
    return 0;
}
