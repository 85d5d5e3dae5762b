/* Both kinds of frame have a place on the native stack, so their true order is that of addresses.
 * The outer frames are mostly those of the last stack, whose nodes are known. */
#include "config.h"

#include "preload/unwind/python_stack.h"

#include "preload/unwind/python_sites.h"

/* Room for Python frames that turn out not to be shown. */
#define SPARE 4

/* These stand in an item's `code`. A native frame has its address in `instruction`. */
enum { NATIVE, INTERPRETER };

struct woven {
    uintptr_t code, instruction;
    uint32_t node;
};

/* Of its arrays, a thread touches only as much as its stacks are deep. */
struct python_stacks {
    struct python_reader reader;
    size_t last_count;
    uint32_t last_root, last_deaths;
    bool was_careful;
    struct python_sites sites;
    struct python_frame frames[MAX_DEPTH + SPARE];    /* from the innermost */
    struct python_frame items[MAX_DEPTH + SPARE + 1]; /* the same, with the native ones */
    struct woven last[MAX_DEPTH + 1];                 /* from the outermost */
};

void python_stack_renew(struct unwinder *unwinder, bool is_same_trace, bool is_same_epoch)
{
    struct python_stacks *stacks = unwinder->python;

    if (!stacks)
        return;
    stacks->last_count = 0;
    stacks->reader.thread_slot = NULL;
    if (!is_same_trace || stacks->reader.python != python_loaded)
        python_sites_reset(&stacks->sites);
    else if (!is_same_epoch)
        python_sites_forget(&stacks->sites);
    stacks->reader.python = python_loaded;
}

static __attribute__((noinline)) struct python_stacks *start(struct unwinder *unwinder)
{
    struct python_stacks *stacks = runtime_pages(sizeof *stacks);

    if (!stacks) {
        intern_warn_of_no_memory();
        return NULL;
    }
    stacks->reader.python = python_loaded;
    stacks->reader.checked = &unwinder->reader;
    python_reader_add(&stacks->reader);
    unwinder->python_reader = &stacks->reader;
    return unwinder->python = stacks;
}

bool python_may_be_switching(const struct listing *listing)
{
    const struct module *greenlet = python_greenlet;
    const struct frame *native = listing->frames + listing->count;

    while (greenlet && native-- > listing->frames && !range_has(python_loaded->loop, native->pc))
        if (!(native->node & LISTED_PYTHON) && modules_find(native->pc - 1) == greenlet)
            return true;
    return false;
}

/* In 3.9, each Python frame has a call of the loop to itself. */
static void anchor_at_loops(const struct listing *listing, struct python_frame *frames,
                            size_t count)
{
    const struct frame *native = listing->frames + listing->count;

    while (count && native-- > listing->frames)
        if (native->node & LISTED_LOOP)
            count--, frames++->anchor = native->sp;
}

/* For frames that have no anchor. Past a cut, the interpreter lies beyond all that is listed. */
static uintptr_t innermost_of_interpreter(const struct listing *listing)
{
    for (const struct frame *native = listing->frames + listing->count; native-- > listing->frames;)
        if (native->node & LISTED_PYTHON)
            return native->sp;
    return UINTPTR_MAX;
}

/* Gives how many items there are, up to `room`. */
ALWAYS_INLINE size_t merge(const struct listing *listing, const struct python_frame *frame,
                           size_t count, struct python_frame *items, size_t room)
{
    const struct python_frame *end = frame + count;
    size_t shown = listed_shown(&listing->frames[listing->count - 1]), made = 0;

    for (; made < room; made++) {
        const struct frame *native = &listing->frames[shown] - 1;

        if (shown && (frame == end || native->sp < frame->anchor)) {
            items[made] = (struct python_frame){NATIVE, .instruction = native->pc};
            shown = listed_shown(native - 1);
        } else if (frame < end) {
            items[made] = *frame++;
        } else {
            break;
        }
    }
    return made;
}

ALWAYS_INLINE struct site *site_of(struct unwinder *unwinder, const struct python_frame *item)
{
    struct python_stacks *stacks = unwinder->python;
    struct intern *intern = &unwinder->intern;

    if (item->code > INTERPRETER)
        return python_site(&stacks->sites, intern, &stacks->reader, item);
    if (item->code == INTERPRETER)
        return python_own_site(&stacks->sites, intern);
    return intern_site(intern, &unwinder->reader, item->instruction);
}

/* How many of the items give `depth` frames, or a whole site. */
static size_t count_wanted(struct unwinder *unwinder, size_t count, enum python_extent extent)
{
    const struct python_frame *items = unwinder->python->items;
    size_t taken = 0;

    for (size_t shown = 0; taken < count && shown < runtime.options.depth;) {
        const struct python_frame *item = &items[taken++];
        bool is_shown = item->code == NATIVE || site_of(unwinder, item);

        if (extent == PYTHON_SITE && is_shown && item->code != NATIVE)
            break;
        shown += is_shown;
    }
    return MIN(taken, MAX_DEPTH + 1);
}

/* Stores in an order that is never wrong if a handler leaves by longjmp. */
ALWAYS_INLINE uint32_t find_node(struct unwinder *unwinder, size_t count, uint32_t root)
{
    struct python_stacks *stacks = unwinder->python;
    const struct python_frame *item = stacks->items + count;
    unsigned deaths = atomic_load_explicit(&python_deaths, memory_order_relaxed);
    bool may_reuse = stacks->last_root == root && stacks->last_deaths == deaths &&
                     stacks->was_careful <= stacks->reader.is_careful;
    struct woven *last = stacks->last,
                 *end = last + (may_reuse ? MIN(stacks->last_count, count) : 0);

    while (last < end && last->instruction == item[-1].instruction && last->code == item[-1].code)
        last++, item--;
    uint32_t node = last > stacks->last ? last[-1].node : root;
    if (item == stacks->items)
        return node;
    stacks->last_count = 0;
    atomic_signal_fence(memory_order_seq_cst);
    while (item-- > stacks->items) {
        struct site *site = site_of(unwinder, item);

        if (site ? !(node = intern_node(&unwinder->intern, node, site)) : item->code <= INTERPRETER)
            return 0;
        *last++ = (struct woven){item->code, item->instruction, node};
    }
    stacks->last_root = root;
    stacks->last_deaths = deaths;
    stacks->was_careful = stacks->reader.is_careful;
    atomic_signal_fence(memory_order_seq_cst);
    stacks->last_count = count;
    return node;
}

/* Gives at least one, if the thread is in the interpreter. */
ALWAYS_INLINE size_t list_python(struct unwinder *unwinder, size_t room, bool has_interpreter)
{
    struct python_stacks *stacks = unwinder->python;
    const struct listing *listing = &unwinder->listing;
    struct python_frame *frames = stacks->frames;
    size_t count = python_list_frames(&stacks->reader, frames, room);

    if (stacks->reader.python->layout->minor == 9)
        anchor_at_loops(listing, frames, count);
    /* A lone frame may not have begun. */
    if (has_interpreter && (!count || (count == 1 && !site_of(unwinder, frames)))) {
        *frames = (struct python_frame){.code = INTERPRETER};
        count = 1;
    }
    if (count && !frames->anchor)
        frames->anchor = innermost_of_interpreter(listing);
    return count;
}

uint32_t python_stack(struct unwinder *unwinder, enum python_extent extent)
{
    const struct listing *listing = &unwinder->listing;
    struct python_stacks *stacks = unwinder->python;
    bool has_interpreter = listing->frames[listing->count - 1].node & LISTED_ANY_PYTHON;
    size_t depth = runtime.options.depth, count = 0;

    if (extent == PYTHON_SITE && !has_interpreter)
        return UNWIND_UNUSUAL;
    if (unlikely(!stacks) && !(stacks = start(unwinder)))
        return STACK_NONE;
    const struct python *python = stacks->reader.python;
    /* Compiled code with no unwind data, such as Numba's, hides the interpreter but not its frames.
     */
    if (has_interpreter ||
        (listing->root == STACK_CUT && modules_find(python->loop.start) == python->module)) {
        python_reader_enter(&stacks->reader, unwinder->key,
                            listing->may_be_torn || python_may_be_switching(listing));
        count = list_python(unwinder, (extent == PYTHON_SITE ? 1 : depth) + SPARE, has_interpreter);
    }
    count = merge(listing, stacks->frames, count, stacks->items, depth + SPARE + 1);
    size_t wanted = unlikely(extent == PYTHON_SITE || count > depth)
                        ? count_wanted(unwinder, count, extent)
                        : count;
    uint32_t node = find_node(unwinder, wanted,
                              extent == PYTHON_SITE || count > depth ? STACK_CUT : listing->root);

    python_reader_leave(&stacks->reader);
    return intern_id(&unwinder->intern, node);
}
