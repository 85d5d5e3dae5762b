/* Follows the call path of a thread: its open spans, in the order that they began. */
#include "config.h"

#include "analysis/regions/open_regions.h"

static struct open_region *slot_of(const struct open_regions *open, const struct open_span *span)
{
    return &open->slots.items[spans_slot(&open->spans, span)];
}

/* Gives the time that it has charged. */
static uint64_t charge_path(struct open_regions *open)
{
    struct path_tally *path = &open->tally->paths.items[open->path];
    uint64_t time = open->now - open->path_time;

    path->exclusive += time;
    path->allocated += open->allocated - open->path_allocated;
    open->path_time = open->now;
    open->path_allocated = open->allocated;
    return time;
}

/* Spans past the limit all hang from the last level before it, so a path always ends rightly. */
static uint32_t find_path(struct open_regions *open, const struct open_span *span, size_t depth)
{
    const struct region_call *call = slot_of(open, span)->call;
    uint32_t parent = open->paths[MIN(depth, PATH_DEPTH_MAX) - 1];
    uint32_t path = call ? tally_path(open->tally, parent, call) : 0;

    if (depth < PATH_DEPTH_MAX)
        open->paths[depth] = path;
    return path;
}

void open_regions_enter_path(struct open_regions *open, const struct open_span *span,
                             uint32_t stack)
{
    struct open_region *slot = slot_of(open, span);
    uint64_t before = charge_path(open);

    slot->call = tally_call(open->tally, (struct region_tally *)span->name, open->process, stack);
    open->path = slot->path = find_path(open, span, ++open->depth);
    open->tally->counts.cut_paths += open->depth > PATH_DEPTH_MAX;
    if (open->depth == 1) {
        open->outermost = (uint32_t)spans_slot(&open->spans, span) + 1;
        open->tally->paths.items[open->path].lead_in += open->has_lead_ins ? before : 0;
    }
}

void open_regions_leave_path(struct open_regions *open, const struct open_span *ended)
{
    charge_path(open);
    open->depth--;
    if (open->outermost == spans_slot(&open->spans, ended) + 1)
        open->outermost = ended->above;
    /* The spans that began within it go on, under another path. */
    for (uint32_t depth = 1, place = span_has_crossed(ended) ? open->outermost : 0;
         place && depth < PATH_DEPTH_MAX; place = open->spans.pool.items[place - 1].above)
        find_path(open, &open->spans.pool.items[place - 1], depth++);
    open->path = open->depth < PATH_DEPTH_MAX
                     ? open->paths[open->depth]
                     : find_path(open, spans_innermost(&open->spans), open->depth);
}

void open_regions_renew_paths(struct open_regions *open)
{
    for (uint32_t depth = 1, place = open->outermost; place && depth < PATH_DEPTH_MAX;
         place = open->spans.pool.items[place - 1].above)
        open->slots.items[place - 1].path = open->paths[depth++];
}

void open_regions_give_back(struct open_regions *open, struct region_tally *region,
                            const struct open_region *ended, uint64_t time)
{
    region->totals.exclusive -= time;
    region->totals.inclusive -= region->open ? 0 : time;
    *open->exclusive += time;
    if (open->tally->detail) {
        open->tally->paths.items[ended->path].exclusive -= time;
        open->path_time -= time;
    }
}

void open_regions_free(struct open_regions *open)
{
    spans_free(&open->spans);
    free(open->slots.items);
}
