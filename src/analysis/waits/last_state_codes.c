/* Names numbered events, and finds the first that does not fit each name. "First" goes by process
 * and then by time, whatever the order in which the workers read. */
#include "config.h"

#include "analysis/waits/last_state.h"

static void keep_misfit(struct last_state *state, struct code_misfit misfit, size_t process)
{
    struct placed_misfit placed = {misfit, process, state->misfits_met++};

    for (size_t i = 0; i < state->misfits.count; i++) {
        struct placed_misfit *known = &state->misfits.items[i];

        if (known->misfit.entry == misfit.entry) {
            *known = known->process > process ? placed : *known;
            return;
        }
    }
    state->has_failed |= !vec_push(&state->misfits, placed);
}

const litl_event_t *last_state_apply_codes(struct last_state *state, const litl_event_t *recorded)
{
    struct codes *codes = state->filter.codes;
    const litl_event_t *event = codes_apply(codes, recorded);

    if (codes->misfits.count)
        keep_misfit(state, codes->misfits.items[--codes->misfits.count],
                    ((const struct thread *)recorded->thread)->process->index);
    return event;
}

static int compare_misfits(const void *a, const void *b)
{
    const struct placed_misfit *first = a, *second = b;

    return first->process != second->process ? COMPARE(first->process, second->process)
                                             : COMPARE(first->serial, second->serial);
}

bool last_state_gather_misfits(struct last_state *state)
{
    struct workers *workers = state->rounds.workers;
    struct codes *codes = state->filter.codes;

    vec_sort(&state->misfits, compare_misfits);
    VEC_FOR_EACH (each, &state->misfits)
        PUT_RECORD(workers->to, each.misfit);
    if (!rounds_deliver(&state->rounds))
        return false;
    for (unsigned i = 0; i < workers->count; i++)
        for (struct code_misfit misfit; packet_take(&workers->from[i], &misfit, sizeof misfit);)
            if ((misfit.entry = table_get(&codes->names, misfit.code)))
                state->has_failed |= !vec_push(&codes->misfits, misfit);
    return true;
}
