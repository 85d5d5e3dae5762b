/* What a carry keeps, against a model that looks at the whole history; and at its limits. */
#include "config.h"

#include <errno.h>

#include "cases.h"

#include "history.h"

/* Each entry is an event's number in the history, from 1. */
struct model {
    const struct event *history;
    size_t blocks[POOL + 1][ADDRESSES + 1], types[POOL + 1][ADDRESSES + 1],
        flags[POOL + 1][ADDRESSES + 1];
    size_t pages[POOL + 1][PAGES + 1]; /* of mappings, and of the pool's regions */
    size_t last[CODES];
    bool is_open[1024];
};

static const uint64_t *words_of(const struct model *model, size_t number)
{
    return model->history[number - 1].words + (model->history[number - 1].type == RECORD_REALLOC);
}

static void set_block(struct model *model, uint32_t heap, uint64_t address, size_t number)
{
    model->blocks[heap][address / 16] = address ? number : 0;
    model->types[heap][address / 16] = model->flags[heap][address / 16] = 0;
}

static void set_pages(size_t *pages, uint64_t address, uint64_t size, size_t number)
{
    for (uint64_t at = address; at < address + size; at += PAGE)
        pages[at / PAGE] = number;
}

/* A size of 0 means the piece that starts there. */
static void unmap(size_t *pages, uint64_t address, uint64_t size)
{
    size_t *page = pages + address / PAGE, number = *page;

    if (address && size)
        set_pages(pages, address, size, 0);
    else if (address && number && page[-1] != number)
        while (*page == number)
            *page++ = 0;
}

static void enter_heap_event(struct model *model, const struct event *event, size_t number)
{
    const uint64_t *words = words_of(model, number), address = words[HEAP_ADDRESS];
    size_t *pages = model->pages[event->code];

    if (event->type == RECORD_FREE_ALL) {
        for (uint64_t i = 0; i < ADDRESSES; i++)
            set_block(model, POOL, 16 * i, 0);
    } else if (event->type > RECORD_FREE) {
        set_pages(pages, address, words[HEAP_SIZE], event->type == RECORD_REGION_ADD ? number : 0);
    } else if (event->code == MMAP && address) {
        if (event->type != RECORD_ALLOC)
            unmap(pages, event->words[0], words[event->type == RECORD_FREE ? 1 : HEAP_OLD_SIZE]);
        if (event->type != RECORD_FREE)
            set_pages(pages, address, words[HEAP_USABLE], number);
    } else if (event->code != MMAP && (address || !words[HEAP_SIZE])) {
        set_block(model, event->code, event->words[0], 0);
        if (event->type != RECORD_FREE)
            set_block(model, event->code, address, number);
    }
}

static void enter_naming(struct model *model, const struct event *event, size_t number,
                         uint32_t first_heap)
{
    size_t at = event->words[0] / 16, other_heap = MALLOC + POOL - first_heap;
    size_t one = model->blocks[first_heap][at], other = model->blocks[other_heap][at];
    size_t heap = !one || (other && words_of(model, other)[1] < words_of(model, one)[1])
                      ? other_heap
                      : first_heap;

    if (!one && !other)
        return;
    model->flags[heap][at] = event->text[0] ? 0 : number;
    if (event->text[0])
        model->types[heap][at] = number;
}

static void enter_end(struct model *model, const struct event *end, size_t number)
{
    while (--number) {
        const struct event *begin = &model->history[number - 1];

        if (model->is_open[number] && begin->thread == end->thread &&
            !strcmp(definitions[begin->code].name, definitions[end->code].name))
            break;
    }
    model->is_open[number] = false;
}

static void enter_all(struct model *model, size_t count)
{
    uint32_t first_heap = 0;

    for (size_t number = 1; number <= count; number++) {
        const struct event *event = &model->history[number - 1];

        model->is_open[number] = definitions[event->code].kind == LITL_KIND_BEGIN;
        model->last[event->code] = number;
        if (!first_heap && (event->code == MALLOC || event->code == POOL))
            first_heap = event->code;
        if (event->code <= POOL)
            enter_heap_event(model, event, number);
        else if (event->code == NAMING && first_heap)
            enter_naming(model, event, number, first_heap);
        else if (definitions[event->code].kind == LITL_KIND_END)
            enter_end(model, event, number);
        else if (event->code == PAUSED)
            model->last[RESUMED] = 0;
    }
}

static void add_event(events_t *events, const struct model *model, size_t number)
{
    if (number)
        assert_true(vec_push(events, model->history[number - 1]));
}

/* As an allocation, or a region, with no more words than it needs. */
static struct event *add_block(events_t *events, const struct model *model, size_t number)
{
    add_event(events, model, number);
    struct event *event = &events->items[events->count - 1];

    event->count -= event->type == RECORD_REALLOC;
    event->type -= event->type == RECORD_REALLOC;
    if (event->count > HEAP_TYPE)
        event->count = words_of(model, number)[HEAP_TYPE] || words_of(model, number)[HEAP_FLAGS]
                           ? HEAP_FLAGS + 1
                           : HEAP_USABLE + 1;
    memset(event->words, 0, sizeof event->words);
    memcpy(event->words, words_of(model, number), (size_t)8 * event->count);
    return event;
}

static void add_pieces(events_t *events, const struct model *model, const size_t *pages)
{
    for (uint64_t start = 0, end; start < PAGES; start = end) {
        for (end = start + 1; end < PAGES && pages[end] == pages[start];)
            end++;
        if (!pages[start])
            continue;
        struct event *piece = add_block(events, model, pages[start]);
        uint64_t *words = piece->words;

        words[HEAP_SIZE] = MIN(words[HEAP_ADDRESS] + words[HEAP_SIZE], end * PAGE) - start * PAGE;
        words[HEAP_ADDRESS] = start * PAGE;
        if (piece->type == RECORD_ALLOC)
            words[HEAP_USABLE] = (end - start) * PAGE;
    }
}

static events_t carried_by_model(const struct event *history, size_t count)
{
    struct model model = {.history = history};
    events_t events = {0};

    enter_all(&model, count);
    for (size_t number = 1; number <= count; number++)
        add_event(&events, &model, model.is_open[number] ? number : 0);
    for (enum code code = COUNTER; code <= RESUMED; code++)
        add_event(&events, &model, model.last[code]);
    for (enum code heap = MALLOC; heap <= POOL; heap++) {
        add_pieces(&events, &model, model.pages[heap]);
        for (size_t i = 0; i < ADDRESSES; i++) {
            if (model.blocks[heap][i])
                add_block(&events, &model, model.blocks[heap][i]);
            add_event(&events, &model, model.types[heap][i]);
            add_event(&events, &model, model.flags[heap][i]);
        }
    }
    return events;
}

static bool is_brief(const struct event *event)
{
    return event->code == MALLOC && event->words[0] &&
           (event->type == RECORD_FREE ||
            (event->type == RECORD_ALLOC &&
             (event->count == 3 || carry_brief_fits(event->words[1], event->words[3]))));
}

static struct carry_brief brief_of(const struct event *event)
{
    uint64_t size = event->words[HEAP_SIZE];
    uint64_t usable =
        event->count > HEAP_USABLE ? event->words[HEAP_USABLE] : heap_usual_size(size);

    return (struct carry_brief){event->time,
                                event->words[0],
                                event->type == RECORD_FREE ? CARRY_BRIEF_FREE
                                                           : carry_brief_sizes(size, usable),
                                (uint32_t)event->words[HEAP_STACK],
                                MALLOC,
                                event->thread};
}

static void give_in_any_form(struct carry *carry, const struct event *event, bool prefers_briefs)
{
    struct carry_brief brief = brief_of(event);

    if (!prefers_briefs || !is_brief(event))
        give(carry, event);
    else if (carry_thread(carry, event->thread, 0, 0))
        carry_take_briefs(carry, &brief, 1);
}

static void keeps_what_the_model_does(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        events_t history = draw_history(seed, 1000, false);
        struct supply supply = {.describe = describe};
        struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);

        carry_set_order(carry, seed % 4 < 2, false);
        for (size_t i = 0; i < history.count; i++) {
            give_in_any_form(carry, &history.items[i], seed % 2);
            if (i % 100 != 99)
                continue;
            events_t got = listed(carry);
            for (const struct event *at = got.items + 1; at < got.items + got.count; at++)
                assert_true(at[-1].thread < at->thread ||
                            (at[-1].thread == at->thread && at[-1].time <= at->time));
            assert_same_events(got, carried_by_model(history.items, i + 1));
        }
        carry_free(carry);
        assert_int_equal(supply.held, 0);
        free(history.items);
    }
}

/* Long enough for the table to become a log. Now and then something makes it end that. */
static struct event draw_call(uint64_t *seed, uint32_t spread, int64_t *time)
{
    struct event event = draw_heap_event(seed, MALLOC);
    uint64_t far = random_below(seed, spread);
    uint32_t rarity = random_below(seed, 20000);

    if (!rarity)
        event = named(0, 0, NAMING, 16);
    else if (rarity == 1)
        event = (struct event){.code = MALLOC, .type = RECORD_FREE_ALL, .count = 3};
    for (size_t i = 0; rarity > 1 && i <= (event.type == RECORD_REALLOC); i++)
        if (event.words[i])
            event.words[i] += (far % 3 << 32) + far / 3 * 1000 + (rarity == 2);
    event.thread = 1 + random_below(seed, THREADS);
    event.time = *time += random_below(seed, 3) > 0;
    return event;
}

static void takes_briefs_as_it_takes_events(void **unused)
{
    (void)unused;
    for (uint64_t round = 1; round <= 8; round++) {
        struct supply supply = {.describe = describe};
        struct carry *carries[] = {new_carry(&supply, SIZE_MAX, NULL),
                                   new_carry(&supply, SIZE_MAX, NULL)};
        struct carry_brief briefs[64];
        uint64_t seed = round;
        int64_t time = 0;

        for (size_t i = 0; i < COUNT_OF(carries); i++) {
            carry_set_order(carries[i], round % 2, false);
            for (uint32_t thread = 1; thread <= THREADS; thread++)
                assert_non_null(carry_thread(carries[i], thread, 0, 0));
        }
        for (size_t step = 1, count = 0; step <= 60000; step++) {
            struct event event = draw_call(&seed, round <= 4 ? 1 : 150, &time);

            give(carries[0], &event);
            if (is_brief(&event))
                briefs[count++] = brief_of(&event);
            if (is_brief(&event) && count < COUNT_OF(briefs) && step % 10000)
                continue;
            carry_take_briefs(carries[1], briefs, count);
            count = 0;
            if (!is_brief(&event))
                give(carries[1], &event);
            assert_int_equal(carry_block_count(carries[1]), carry_block_count(carries[0]));
            if (step % 10000 == 0)
                assert_same_events(listed(carries[1]), listed(carries[0]));
        }
        assert_true(supply.most_held > 1 << 20); /* a bitmap */
        carry_free(carries[0]);
        carry_free(carries[1]);
    }
}

static struct carry *copy_through_chunks(struct carry *carry, struct supply *supply)
{
    struct carry *copy = new_carry(supply, SIZE_MAX, NULL);
    events_t packed = {0};

    assert_int_equal(carry_pack(carry, &(struct carry_packing){&packed, collect_chunk, 7, NULL}),
                     0);
    vec_sort(&packed, compare_by_time);
    VEC_FOR_EACH (event, &packed)
        give(copy, &event);
    assert_same_events(packed, listed(carry));
    return copy;
}

static void goes_on_from_its_own_chunks(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        events_t history = draw_history(seed, 1000, false);
        struct supply supply = {.describe = describe};
        struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);

        /* Of two blocks with one address and size, a name goes to the heap that came first. */
        for (size_t i = 0; i < history.count; i++)
            if (history.items[i].code == POOL && history.items[i].type < RECORD_FREE)
                history.items[i].words[1 + (history.items[i].type == RECORD_REALLOC)] += 1000;
        for (size_t i = 0; i < history.count; i++) {
            give(carry, &history.items[i]);
            if (i % 150 == 149) {
                struct carry *copy = copy_through_chunks(carry, &supply);

                carry_free(carry);
                carry = copy;
            }
        }
        assert_same_events(listed(carry), carried_by_model(history.items, history.count));
        carry_free(carry);
        free(history.items);
    }
}

/* Each step says after how many steps it is no longer carried, or 0 for never. */
struct step {
    uint32_t thread;
    enum code code;
    uint64_t value;
    size_t until;
};

static void follow(const struct step *steps, size_t count)
{
    struct supply supply = {.describe = describe};
    struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);

    for (size_t done = 1; done <= count; done++) {
        events_t wanted = {0};

        for (size_t i = 0; i < done; i++) {
            struct event event = named((int64_t)i, steps[i].thread, steps[i].code, steps[i].value);

            if (i + 1 == done)
                give(carry, &event);
            if (!steps[i].until || done < steps[i].until)
                assert_true(vec_push(&wanted, event));
        }
        struct carry *copy = copy_through_chunks(carry, &supply);
        assert_same_events(listed(copy), wanted);
        carry_free(copy);
    }
    carry_free(carry);
}

static void keeps_a_team_until_the_next_has_joined(void **unused)
{
    static const struct step steps[] = {
        {1, FORK, 1, 8}, {1, BEGIN_TEAM, 1, 8}, {2, BEGIN_TEAM, 1, 6}, {1, END_TEAM, 0, 8},
        {1, FORK, 1, 0}, {2, END_TEAM, 0, 6},   {1, BEGIN_TEAM, 1, 0}, {1, END_TEAM, 0, 0}};

    (void)unused;
    follow(steps, COUNT_OF(steps));
}

static void keeps_the_locks_that_are_held(void **unused)
{
    static const struct step steps[] = {
        {1, BEGIN_ACQUIRE, 8, 7}, {1, END_ACQUIRE, 0, 7},     {1, BEGIN_ACQUIRE, 8, 6},
        {1, END_ACQUIRE, 0, 6},   {2, BEGIN_ACQUIRE, 8, 0},   {1, UNLOCK, 8, 6},
        {1, UNLOCK, 8, 7},        {2, END_ACQUIRE, 0, 0},     {1, BEGIN_ACQUIRE, 0, 12},
        {1, END_ACQUIRE, 0, 12},  {1, BEGIN_CRITICAL, 0, 12}, {1, END_CRITICAL, 0, 12}};

    (void)unused;
    follow(steps, COUNT_OF(steps));
}

static void keeps_what_a_waiting_thread_has_missed(void **unused)
{
    static const struct step steps[] = {
        {1, BEGIN_MUTEX, 8, 6}, {2, BEGIN_MUTEX, 8, 6},       {3, BEGIN_MUTEX, 8, 5},
        {2, END_MUTEX, 0, 6},   {3, END_MUTEX_FAILED, 4, 5},  {1, END_MUTEX, 0, 6},
        {1, WAKE, 16, 7},       {2, BEGIN_CONDITION, 16, 11}, {1, WAKE, 16, 10},
        {3, WAKE, 16, 11},      {2, END_CONDITION, 0, 11}};

    (void)unused;
    follow(steps, COUNT_OF(steps));
}

static void drops_the_smallest_blocks_at_its_limit(void **unused)
{
    enum { LIMIT = 4000 * CARRY_BLOCK_BYTES, COUNT = 100000, LARGE_EVERY = 100 };
    struct supply supply = {.describe = describe};
    struct carry *carry = new_carry(&supply, LIMIT, NULL);
    uint64_t bytes = 0, large = 0;

    (void)unused;
    for (uint64_t i = 1; i <= COUNT; i++) {
        uint64_t size = i % LARGE_EVERY ? i % 1000 : 2000 + i;

        bytes += size;
        give_in_any_form(carry,
                         &(struct event){(int64_t)i, 1, i % 7 ? MALLOC : MMAP, RECORD_ALLOC, 3,
                                         .words = {i << 20, size, 2}},
                         true);
    }
    assert_true(supply.most_held < (size_t)4 * LIMIT);
    events_t kept = listed(carry);
    struct carry_losses losses = carry_losses(carry);
    VEC_FOR_EACH (event, &kept) {
        bytes -= event.words[HEAP_SIZE];
        large += event.words[HEAP_SIZE] >= 2000;
    }
    assert_in_range(kept.count, 3000, 4000);
    assert_int_equal(large, COUNT / LARGE_EVERY);
    assert_int_equal(losses.blocks, COUNT - kept.count);
    assert_int_equal(losses.bytes, bytes);
    assert_in_range(losses.largest, 900, 999);
    carry_drop_blocks(carry, large);
    assert_int_equal(carry_block_count(carry), large);
    assert_int_equal(carry_losses(carry).largest, 999);
    free(kept.items);
    carry_free(carry);
}

static void pairs_rightly_around_the_spans_that_it_has_dropped(void **unused)
{
    enum { DEPTH = 50000 };
    struct supply supply = {.describe = describe};
    struct carry *carry = new_carry(&supply, 0, NULL);
    int64_t time = 0;

    (void)unused;
    for (uint64_t depth = 0; depth < DEPTH; depth++) {
        struct event event = named(time++, 1, BEGIN_A, depth);

        give(carry, &event);
    }
    events_t kept = listed(carry);
    assert_true(supply.most_held < 1 << 20);
    assert_int_equal(kept.count + carry_losses(carry).spans, DEPTH);
    assert_int_equal(kept.items[kept.count - 1].words[0], DEPTH - 1);
    for (uint64_t depth = DEPTH; depth > 10; depth--) {
        struct event event = named(time++, 1, END_A, 0);

        give(carry, &event);
    }
    kept.count = 10;
    assert_int_equal(kept.items[9].words[0], 9);
    assert_same_events(listed(carry), kept);
    carry_free(carry);
}

static void forgets_the_ended_threads_that_nothing_names(void **unused)
{
    enum { COUNT = 20000 };
    struct supply supply = {.describe = describe};
    struct carry *carry = new_carry(&supply, 0, NULL);
    events_t wanted = {0};

    (void)unused;
    for (uint32_t thread = 1; thread <= COUNT; thread++) {
        const struct event events[] = {
            named(thread, thread, BEGIN_B, 0),
            {thread, thread, MALLOC, RECORD_ALLOC, 3, .words = {thread, 1, 2}},
            named(thread, thread, END_B, 0),
            {thread, thread, MALLOC, RECORD_FREE, 1, .words = {thread}}};

        for (size_t i = 0; i < COUNT_OF(events); i++)
            if (i >= 2 && thread % 1000 == i)
                assert_true(vec_push(&wanted, events[i - 2]));
            else
                give(carry, &events[i]);
        carry_end_thread(carry, carry_thread(carry, thread, 0, 0));
    }
    assert_true(supply.most_held < 1 << 20);
    assert_same_events(listed(carry), wanted);
    carry_free(carry);
}

static int add_size(void *size, uint8_t *chunk)
{
    *(size_t *)size += chunk_total_size(chunk);
    return 0;
}

static void packs_a_begin_that_is_larger_than_a_segment(void **unused)
{
    static uint8_t text[300000];
    struct supply supply = {.describe = describe};
    struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);
    struct carry_event begin = {.thread = carry_thread(carry, 1, 1, 1),
                                .code = BEGIN_A_WITH_TEXT,
                                .type = RECORD_NAMED_TEXT,
                                .word_count = 1,
                                .words = &(uint64_t){0},
                                .tail = memset(text, 'x', sizeof text - 1),
                                .tail_size = sizeof text};
    size_t size = 0;

    (void)unused;
    carry_take(carry, &begin);
    assert_int_equal(carry_pack(carry, &(struct carry_packing){&size, .put = add_size}), 0);
    assert_in_range(size, sizeof text, sizeof text + 200);
    carry_free(carry);
}

static void counts_what_it_has_no_memory_for(void **unused)
{
    events_t history = draw_history(5, 1000, false);
    struct supply supply = {.describe = describe, .calls = 1};

    (void)unused;
    for (uint64_t failing = 1; failing <= supply.calls; failing++) {
        supply = (struct supply){describe, .failing_call = failing};
        struct carry *carry = new_carry(&supply, SIZE_MAX, NULL);
        events_t got = {0};
        bool has_threads = carry;

        for (uint32_t thread = 1; thread <= THREADS; thread++)
            has_threads = has_threads && carry_thread(carry, thread, 0, 0);
        for (size_t i = 0; has_threads && i < history.count; i++)
            give_in_any_form(carry, &history.items[i], true);
        if (has_threads) {
            int result = carry_pack(carry, &(struct carry_packing){&got, .put = collect_chunk});
            struct carry_losses losses = carry_losses(carry);

            assert_true(!result || result == -ENOMEM);
            if (result || losses.blocks || losses.spans || losses.events)
                free(got.items);
            else
                assert_same_events(got, carried_by_model(history.items, history.count));
        }
        carry_free(carry);
        assert_int_equal(supply.held, 0);
        supply.calls = MAX(supply.calls, 10);
    }
    free(history.items);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(keeps_what_the_model_does),
        cmocka_unit_test(takes_briefs_as_it_takes_events),
        cmocka_unit_test(goes_on_from_its_own_chunks),
        cmocka_unit_test(keeps_a_team_until_the_next_has_joined),
        cmocka_unit_test(keeps_the_locks_that_are_held),
        cmocka_unit_test(keeps_what_a_waiting_thread_has_missed),
        cmocka_unit_test(drops_the_smallest_blocks_at_its_limit),
        cmocka_unit_test(pairs_rightly_around_the_spans_that_it_has_dropped),
        cmocka_unit_test(forgets_the_ended_threads_that_nothing_names),
        cmocka_unit_test(packs_a_begin_that_is_larger_than_a_segment),
        cmocka_unit_test(counts_what_it_has_no_memory_for)};

    return RUN_CASES(cases);
}
