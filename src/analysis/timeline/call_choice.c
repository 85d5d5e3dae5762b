/* Keeps the longest calls: it lets them pile up, and then drops the shorter half. */
#include "config.h"

#include "analysis/timeline/timeline.h"

static struct call_bound bound_of(const struct timeline_call *call)
{
    return (struct call_bound){time_between(call->begin, call->end), call->begin};
}

static int compare_calls(const void *a, const void *b)
{
    struct call_bound first = bound_of(a), second = bound_of(b);

    return call_bound_is_before(second, first) - call_bound_is_before(first, second);
}

static void drop_left_out(struct call_choice *choice)
{
    size_t kept = 0;

    VEC_FOR_EACH (call, &choice->list)
        if (call_bound_is_before(bound_of(&call), choice->left_out))
            choice->list.items[kept++] = call;
    choice->list.count = kept;
}

void call_choice_settle(struct call_choice *choice)
{
    drop_left_out(choice);
    if (choice->list.count <= choice->limit)
        return;
    vec_sort(&choice->list, compare_calls);
    choice->left_out = bound_of(&choice->list.items[choice->limit]);
    drop_left_out(choice);
}

bool call_choice_offer(struct call_choice *choice, const struct timeline_call *call)
{
    if (!call_bound_is_before(bound_of(call), choice->left_out))
        return true;
    if (choice->list.count >= 2 * choice->limit)
        call_choice_settle(choice);
    return vec_push(&choice->list, *call);
}
