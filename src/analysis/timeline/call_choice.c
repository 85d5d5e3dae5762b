/* Keeps the longest calls: it lets them pile up, and then drops the shorter half. */
#include "config.h"

#include "analysis/timeline/timeline.h"

static size_t count_longer(const struct call_choice *choice, int64_t length)
{
    size_t count = 0;

    for (size_t i = 0; i < choice->list.count; i++)
        count += time_between(choice->list.items[i].begin, choice->list.items[i].end) > length;
    return count;
}

void call_choice_settle(struct call_choice *choice)
{
    int64_t low = choice->left_out, high = low;
    size_t kept = 0;

    for (uint64_t step = 1; count_longer(choice, high) > choice->limit;
         step = MIN(step, INT64_MAX / 8) * 8) {
        low = high + 1;
        high = low + (int64_t)MIN(step, (uint64_t)(INT64_MAX - low));
    }
    while (low < high) {
        int64_t middle = low + (high - low) / 2;

        if (count_longer(choice, middle) > choice->limit)
            low = middle + 1;
        else
            high = middle;
    }
    choice->left_out = high;
    VEC_FOR_EACH (call, &choice->list)
        if (time_between(call.begin, call.end) > high)
            choice->list.items[kept++] = call;
    choice->list.count = kept;
}

bool call_choice_offer(struct call_choice *choice, const struct timeline_call *call)
{
    if (time_between(call->begin, call->end) <= choice->left_out)
        return true;
    if (choice->list.count >= 2 * choice->limit)
        call_choice_settle(choice);
    return vec_push(&choice->list, *call);
}
