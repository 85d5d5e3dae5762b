/* The open spans are a linked list, since any of them may end next. */
#include "config.h"

#include "output/export/spans.h"

static struct open_span *at(const struct spans *spans, uint32_t place)
{
    return &spans->pool.items[place - 1];
}

static uint32_t swap_latest(struct spans *spans, const struct label *name, uint32_t place)
{
    uintptr_t old = (uintptr_t)table_get(&spans->latest, name->id);

    must(table_put(&spans->latest, name->id, (void *)((uintptr_t)place + 1)));
    return old ? (uint32_t)(old - 1) : 0;
}

static bool is_crossing(const struct spans *spans, uint64_t number)
{
    return number / 8 < spans->crossing.count &&
           spans->crossing.items[number / 8] >> number % 8 & 1;
}

static uint32_t take_lane(struct spans *spans, bool crosses)
{
    if (crosses)
        return spans->free_lanes.count ? spans->free_lanes.items[--spans->free_lanes.count]
                                       : ++spans->lane_count;
    uint32_t depth = spans->depth++;
    if (likely(!spans->max_depth || depth < spans->max_depth))
        return 0;
    uint32_t tier = depth / spans->max_depth - 1;
    if (tier == spans->deep_lanes.count)
        must_push(&spans->deep_lanes, ++spans->lane_count);
    return spans->deep_lanes.items[tier];
}

const struct open_span *spans_begin(struct spans *spans, const struct item_class *class,
                                    bool is_first_reading)
{
    uint32_t place = spans->spare;

    if (place) {
        spans->spare = at(spans, place)->below;
    } else {
        must(spans->pool.count < INT32_MAX);
        must_push(&spans->pool, (struct open_span){0});
        place = (uint32_t)spans->pool.count;
    }
    bool crosses = !is_first_reading && is_crossing(spans, spans->begun);
    *at(spans, place) = (struct open_span){
        class, spans->begun++,        is_first_reading ? 0 : take_lane(spans, crosses), spans->top,
        0,     .is_crossing = crosses};
    if (spans->top)
        at(spans, spans->top)->above = place;
    spans->top = place;
    return at(spans, place);
}

/* Spans go into the table only when an end is not the latest one's, so those not in it are on top.
 */
static uintptr_t find_latest(struct spans *spans, const struct label *name)
{
    uint32_t first = 0;

    for (uint32_t place = spans->top; place && !at(spans, place)->is_in_table;
         place = at(spans, place)->below)
        first = place;
    for (uint32_t place = first; place; place = at(spans, place)->above) {
        at(spans, place)->namesake = swap_latest(spans, at(spans, place)->class->name, place);
        at(spans, place)->is_in_table = true;
    }
    return (uintptr_t)table_get(&spans->latest, name->id);
}

const struct open_span *spans_end(struct spans *spans, const struct label *name,
                                  bool is_first_reading)
{
    uintptr_t known =
        likely(spans_latest(spans) == name) ? (uintptr_t)spans->top + 1 : find_latest(spans, name);

    if (known <= 1)
        return NULL;
    uint32_t place = (uint32_t)(known - 1);
    struct open_span *span = at(spans, place);
    if (is_first_reading && span->above) {
        while (spans->crossing.count <= span->number / 8)
            must_push(&spans->crossing, 0);
        spans->crossing.items[span->number / 8] |= (uint8_t)(1 << span->number % 8);
    }
    if (span->is_in_table)
        swap_latest(spans, name, span->namesake);
    *(span->above ? &at(spans, span->above)->below : &spans->top) = span->below;
    if (span->below)
        at(spans, span->below)->above = span->above;
    if (span->is_crossing)
        must_push(&spans->free_lanes, span->lane);
    else if (!is_first_reading)
        spans->depth--;
    span->below = spans->spare;
    spans->spare = place;
    return span;
}

void spans_rewind(struct spans *spans)
{
    table_free(&spans->latest, NULL);
    spans->pool.count = spans->begun = spans->top = spans->spare = 0;
}

void spans_free(struct spans *spans)
{
    table_free(&spans->latest, NULL);
    free(spans->pool.items);
    free(spans->crossing.items);
    free(spans->free_lanes.items);
    free(spans->deep_lanes.items);
}
