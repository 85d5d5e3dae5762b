/* Keeps the misses of a wide merge few, and starts each well before its data is needed.
 *
 * Taking an event from a stream touches a dozen cache lines, one after another. So each visit to a
 * stream copies a few dozen events to its buffer, as event copies. A tournament tree orders the
 * buffers, and its winners wait their turn in a short queue while their event copies are fetched.
 */
#include "config.h"

#include "read/wide_merge.h"

#include <stdlib.h>

#include "base/pages.h"
#include "read/event_copy.h"
#include "read/stream_reader.h"

#define BATCH 16
#define QUEUE (4 * BATCH)
#define BUFFER_SIZE ((size_t)63 * 64) /* an odd number of lines spreads buffers over the cache */
#define HUGE_PAGE ((size_t)2 << 20)
#define CACHED_NODES 256
#define NO_INPUT UINT32_MAX

_Static_assert(BUFFER_SIZE <= EVENT_COPY_MAX_ROOM, "a copy can state its size");

/* Inputs are numbered in the order that breaks ties. */
struct key {
    int64_t time;
    uint64_t place; /* the input in the high half; in the tree, the leaf in the low half */
};

static const struct key ended = {INT64_MAX, (uint64_t)NO_INPUT << 32};

/* The event after a buffer's last event copy stays in its stream, so no event is too large. */
struct input {
    struct stream_reader *reader;
    const litl_event_t *held; /* null if the input's key is only a lower bound */
    uint8_t *buffer;
};

struct wide {
    struct key queue[QUEUE]; /* a ring of the earliest keys, in order from `front` */
    unsigned front;
    size_t leaf_count, buffer_size;
    struct key *tree;                 /* the winner, then the loser of each match */
    const struct event_copy **copies; /* each input's next, or null */
    struct input *inputs;
    uint8_t *buffers;
    litl_event_t event;
};

static inline uint32_t input_of(struct key key)
{
    return (uint32_t)(key.place >> 32);
}

static inline bool precedes(struct key a, struct key b)
{
#ifdef __SIZEOF_INT128__
    return (__int128)((unsigned __int128)a.time << 64 | a.place) <
           (__int128)((unsigned __int128)b.time << 64 | b.place);
#else
    return (a.time < b.time) | ((a.time == b.time) & (a.place < b.place));
#endif
}

/* Puts a key in the winner's place, and returns the winner. The path is known from the start, and
 * nothing branches on a match. */
static inline struct key replace_winner(struct wide *wide, struct key key)
{
    struct key *tree = wide->tree, winner = tree[0];
    uint32_t leaf = (uint32_t)winner.place;

    key.place |= leaf;
    for (size_t at = (wide->leaf_count + leaf) / 2; at; at /= 2) {
        struct key other = tree[at];
        uint64_t mask = 0 - (uint64_t)precedes(other, key);
        uint64_t time = (uint64_t)(other.time ^ key.time) & mask;
        uint64_t place = (other.place ^ key.place) & mask;

        tree[at] = (struct key){other.time ^ (int64_t)time, other.place ^ place};
        key = (struct key){key.time ^ (int64_t)time, key.place ^ place};
    }
    tree[0] = key;
    for (size_t at = (wide->leaf_count + (uint32_t)key.place) / 2; at >= CACHED_NODES; at /= 2)
        __builtin_prefetch(&tree[at]);
    return winner;
}

static inline uint32_t input_ahead(const struct wide *wide, unsigned distance)
{
    return input_of(wide->queue[(wide->front + distance) % QUEUE]);
}

static inline const struct event_copy *event_copy_ahead(const struct wide *wide, unsigned distance)
{
    uint32_t input = input_ahead(wide, distance);

    return input == NO_INPUT ? NULL : wide->copies[input];
}

/* Each stage follows a pointer that the stage before fetched a batch ago. A prefetch waits for its
 * page walk, and in a batch those overlap. */
ALWAYS_INLINE void fetch_ahead(const struct wide *wide)
{
    const struct event_copy *copy;

    for (unsigned i = 0; i < BATCH; i++)
        if (input_ahead(wide, 3 * BATCH + i) != NO_INPUT)
            __builtin_prefetch(&wide->copies[input_ahead(wide, 3 * BATCH + i)]);
    for (unsigned i = 0; i < BATCH; i++)
        if ((copy = event_copy_ahead(wide, 2 * BATCH + i))) {
            __builtin_prefetch(copy);
            __builtin_prefetch(copy->words + 2);
        }
    for (unsigned i = 0; i < BATCH; i++)
        if ((copy = event_copy_ahead(wide, BATCH + i))) {
            __builtin_prefetch(copy->thread);
            __builtin_prefetch(&copy->thread->tid);
        }
    for (unsigned i = 0; i < BATCH; i++)
        if ((copy = event_copy_ahead(wide, i)))
            __builtin_prefetch(&copy->thread->process->rank);
}

/* Drops the front of the queue, and enters its input's next key. */
static inline void advance(struct wide *wide, struct key key)
{
    unsigned at = wide->front++ + QUEUE;

    if (!precedes(key, wide->tree[0]))
        key = replace_winner(wide, key);
    for (; at != wide->front && precedes(key, wide->queue[(at - 1) % QUEUE]); at--)
        wide->queue[at % QUEUE] = wide->queue[(at - 1) % QUEUE];
    wide->queue[at % QUEUE] = key;
    if (!(wide->front % BATCH))
        fetch_ahead(wide);
}

static inline const litl_event_t *take(struct stream_reader *reader)
{
    return reader->at < reader->count || stream_refill(reader) ? stream_take(reader) : NULL;
}

/* Refills an input's buffer, and returns its key. */
static struct key refill(struct wide *wide, uint32_t number)
{
    struct input *input = &wide->inputs[number];
    const litl_event_t *event = take(input->reader);
    struct event_copy *last = NULL;

    if (!event)
        return ended;
    struct key key = {event->time, (uint64_t)number << 32};
    for (size_t used = 0; event; used += last->size) {
        struct event_copy *copy = (struct event_copy *)(input->buffer + used);

        if (!event_copy_pack(copy, wide->buffer_size - used, event))
            break;
        last = copy;
        event = take(input->reader);
        last->next_time = event ? event->time : key.time;
        last->is_last = false;
    }
    if (last)
        last->is_last = true;
    wide->copies[number] = last ? (struct event_copy *)input->buffer : NULL;
    input->held = event;
    return key;
}

const litl_event_t *wide_next(struct wide *wide)
{
    for (;;) {
        struct key key = wide->queue[wide->front % QUEUE];
        uint32_t number = input_of(key);

        if (number == NO_INPUT)
            return NULL;
        const struct event_copy *copy = wide->copies[number];
        if (likely(copy)) {
            wide->copies[number] =
                copy->is_last ? NULL : (const void *)((const char *)copy + copy->size);
            advance(wide, (struct key){copy->next_time, (uint64_t)number << 32});
            event_copy_open(copy, key.time, &wide->event);
            return &wide->event;
        }
        const litl_event_t *held = wide->inputs[number].held;
        wide->inputs[number].held = NULL;
        if (held)
            return held;
        advance(wide, refill(wide, number));
    }
}

/* Plays the matches below a node, and returns their winner. */
static struct key build_tree(struct wide *wide, const struct key *leaves, size_t at)
{
    if (at >= wide->leaf_count)
        return leaves[at - wide->leaf_count];
    struct key left = build_tree(wide, leaves, 2 * at),
               right = build_tree(wide, leaves, 2 * at + 1);
    wide->tree[at] = precedes(left, right) ? right : left;
    return precedes(left, right) ? left : right;
}

/* With small pages, each event would also miss in the TLB. */
static void *new_buffers(size_t size)
{
    void *buffers;

    if (size < HUGE_PAGE)
        return malloc(size);
    size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    if (posix_memalign(&buffers, HUGE_PAGE, size))
        return NULL;
    pages_prefer_huge(buffers, size);
    return buffers;
}

struct wide *wide_new(const struct time_item *items, size_t count, size_t budget)
{
    struct wide *wide = count ? calloc(1, sizeof *wide) : NULL;
    size_t input_count = 1;

    if (!wide)
        return NULL;
    for (size_t i = 0; i < count; i++)
        input_count = MAX(input_count, items[i].order + 1);
    struct key *leaves = calloc(count, sizeof *leaves);
    wide->tree = calloc(count, sizeof *wide->tree);
    wide->copies = calloc(input_count, sizeof(struct event_copy *));
    wide->inputs = calloc(input_count, sizeof *wide->inputs);
    wide->buffer_size = round_up(MIN(BUFFER_SIZE, budget / count + 1), 8);
    wide->buffers = new_buffers(count * wide->buffer_size);
    if (!leaves || !wide->buffers || !wide->tree || !wide->copies || !wide->inputs ||
        input_count >= NO_INPUT) {
        free(leaves);
        wide_free(wide);
        return NULL;
    }
    wide->leaf_count = count;
    for (size_t i = 0; i < count; i++) {
        leaves[i] = (struct key){items[i].time, (uint64_t)items[i].order << 32 | i};
        wide->inputs[items[i].order] = (struct input){
            .reader = items[i].owner, .buffer = wide->buffers + i * wide->buffer_size};
    }
    wide->tree[0] = build_tree(wide, leaves, 1);
    free(leaves);
    for (size_t i = 0; i < COUNT_OF(wide->queue); i++)
        wide->queue[i] = replace_winner(wide, ended);
    return wide;
}

void wide_free(struct wide *wide)
{
    if (!wide)
        return;
    free(wide->buffers);
    free(wide->inputs);
    free(wide->copies);
    free(wide->tree);
    free(wide);
}
