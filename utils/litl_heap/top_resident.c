/* litl_heap top --by resident: what each call site has allocated, against what of it is in use. */
#include "config.h"

#include "analysis/resident/resident_sites.h"
#include "utils/litl_heap/sampled_command.h"

static const struct heading headings[] = {{"resident_bytes", "resident", UNIT_BYTES},
                                          {"live_bytes", "live", UNIT_BYTES},
                                          {"not_resident_bytes", "not resident", UNIT_BYTES},
                                          {"live_blocks", "blocks", UNIT_COUNT},
                                          {"share", "share", UNIT_SHARE}};

static void put_sites(struct query *query, const struct resident_sites *sites)
{
    const struct shares *shares = &sites->shares;
    struct view *view = query->view;

    view_say(view, "Call sites by resident bytes %s: %s of %s live",
             query_sample_time(query, &sites->choice).text, BYTES(shares->totals[SITE_RESIDENT]),
             BYTES(shares->totals[SITE_LIVE]));
    query_note_missed_peak(query, &sites->choice, shares->totals[SITE_LIVE],
                           shares->totals[SITE_RESIDENT]);
    view_break(view);
    view_number(view, "total", UNIT_BYTES, shares->totals[SITE_RESIDENT]);
    view_number(view, "live_bytes", UNIT_BYTES, shares->totals[SITE_LIVE]);
    if (sites->tree) {
        view_tree(view, "tree", sites->tree, headings, query->limit == SIZE_MAX);
        return;
    }
    view_shares(view, "sites", shares, headings, COUNT_OF(headings), query->limit, true);
    if (shares_likely_wrapper(shares))
        advise_skip(view, shares->list.items->site);
}

int command_top_resident(struct query *query)
{
    struct tree tree = {.is_bottom_up = query->tree == TREE_BOTTOM_UP};
    struct resident_sites sites = {.shares.calls = query->calls,
                                   .tree = query->tree ? &tree : NULL};
    int result = resident_sites_find(&sites, query->analysis, &query->at);

    must(!query->calls->has_failed);
    if (!result)
        result = query_describe_samples(query, &sites.choice);
    if (!result)
        put_sites(query, &sites);
    resident_sites_free(&sites);
    tree_free(&tree);
    return result;
}
