/* Notes which spans cross others, and gives each span its subtrack. */
#include "config.h"

#include "output/export/nesting.h"

void nesting_find_crossing(struct nesting *nesting, const struct item_class *class)
{
    const struct open_span *span;

    if (class->kind == LITL_KIND_BEGIN) {
        out_check(nesting->out, spans_begin(&nesting->spans, class->name));
        return;
    }
    if (!out_check(nesting->out, spans_end(&nesting->spans, class->name, &span)) ||
        likely(!span || !span_has_crossed(span)))
        return;
    while (nesting->crossing.count <= span->number / 8)
        if (!out_check(nesting->out, vec_push(&nesting->crossing, 0)))
            return;
    nesting->crossing.items[span->number / 8] |= (uint8_t)(1 << span->number % 8);
}

static uint32_t take_subtrack(struct nesting *nesting, bool crosses)
{
    if (crosses)
        return nesting->free_subtracks.count
                   ? nesting->free_subtracks.items[--nesting->free_subtracks.count]
                   : ++nesting->subtrack_count;
    uint32_t depth = nesting->depth++;
    if (likely(!nesting->max_depth || depth < nesting->max_depth))
        return 0;
    uint32_t tier = depth / nesting->max_depth - 1;
    if (tier >= nesting->deep_subtracks.count &&
        !out_check(nesting->out, vec_push(&nesting->deep_subtracks, ++nesting->subtrack_count)))
        return 0;
    return nesting->deep_subtracks.items[MIN(tier, nesting->deep_subtracks.count - 1)];
}

const struct placed_span *nesting_begin(struct nesting *nesting, const struct item_class *class)
{
    const struct open_span *span = spans_begin(&nesting->spans, class->name);
    size_t slot = span ? spans_slot(&nesting->spans, span) : 0;

    if (!out_check(nesting->out, span && vec_reserve(&nesting->placed, slot + 1)))
        return NULL;
    bool crosses = span->number / 8 < nesting->crossing.count &&
                   nesting->crossing.items[span->number / 8] >> span->number % 8 & 1;
    nesting->placed.items[slot] =
        (struct placed_span){class, take_subtrack(nesting, crosses), crosses};
    return &nesting->placed.items[slot];
}

const struct placed_span *nesting_end(struct nesting *nesting, const struct label *name)
{
    const struct open_span *span;

    if (nesting->out->error || !out_check(nesting->out, spans_end(&nesting->spans, name, &span)) ||
        !span)
        return NULL;
    const struct placed_span *placed = &nesting->placed.items[spans_slot(&nesting->spans, span)];
    if (placed->is_crossing)
        out_check(nesting->out, vec_push(&nesting->free_subtracks, placed->subtrack));
    else
        nesting->depth--;
    return placed;
}

void nesting_free(struct nesting *nesting)
{
    spans_free(&nesting->spans);
    free(nesting->placed.items);
    free(nesting->crossing.items);
    free(nesting->free_subtracks.items);
    free(nesting->deep_subtracks.items);
}
