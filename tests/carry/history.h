/* Definitions for a carry's tests, and seeded histories that use them. */
#ifndef TESTS_CARRY_HISTORY_H
#define TESTS_CARRY_HISTORY_H

#include "events.h"
#include "format/omp_events.h"
#include "format/pthread_events.h"
#include "format/tracers.h"
#include "random.h"

enum { THREADS = 3, PAGE = 4096, PAGES = 40, ADDRESSES = 48 };

/* clang-format off */
enum code {
    MALLOC = 1, MMAP, POOL, TYPE,
    BEGIN_A, BEGIN_A_WITH_TEXT, BEGIN_B, BEGIN_C, END_A, END_B, END_C,
    INSTANT, COUNTER, OTHER_COUNTER, PAUSED, RESUMED, NAMING,
    FORK, BEGIN_TEAM, END_TEAM, BEGIN_ACQUIRE, END_ACQUIRE, UNLOCK, BEGIN_CRITICAL, END_CRITICAL,
    BEGIN_MUTEX, END_MUTEX, END_MUTEX_FAILED, BEGIN_CONDITION, END_CONDITION, WAKE,
    CODES
};

#define WITH(text) .field_count = 1, .fields = (const litl_field_t[]){{text, LITL_FIELD_UINT}}
#define OMP(op) .tracer = TRACER_OMP, .operation = OMP_OP_##op
#define PTHREAD(op) .tracer = TRACER_PTHREAD, .operation = PTHREAD_OP_##op

static const struct carry_definition definitions[CODES] = {
    [MALLOC] = {DEFINES_HEAP, ROLE_MALLOC_HEAP, .name = "malloc"},
    [MMAP] = {DEFINES_HEAP, ROLE_MAPPING_HEAP, .name = "mmap"},
    [POOL] = {DEFINES_HEAP, .name = "pool"},
    [TYPE] = {DEFINES_TYPE, .name = "node"},
    [BEGIN_A] = {LITL_KIND_BEGIN, .name = "a", WITH("n")},
    [BEGIN_A_WITH_TEXT] = {LITL_KIND_BEGIN, .name = "a", .field_count = 1,
                           .fields = (const litl_field_t[]){{"text", LITL_FIELD_STRING}}},
    [BEGIN_B] = {LITL_KIND_BEGIN, .name = "b"}, [BEGIN_C] = {LITL_KIND_BEGIN, .name = "c"},
    [END_A] = {LITL_KIND_END, .name = "a"}, [END_B] = {LITL_KIND_END, .name = "b"},
    [END_C] = {LITL_KIND_END, .name = "c"},
    [INSTANT] = {LITL_KIND_EVENT, .name = "a"},
    [COUNTER] = {LITL_KIND_COUNTER, .name = "n", WITH("value")},
    [OTHER_COUNTER] = {LITL_KIND_COUNTER, .name = "m", WITH("value")},
    [PAUSED] = {LITL_KIND_EVENT, ROLE_PAUSED, .name = "recording_paused"},
    [RESUMED] = {LITL_KIND_EVENT, ROLE_RESUMED, .name = "recording_resumed"},
    [NAMING] = {LITL_KIND_EVENT, ROLE_NAMING, .name = "heap_name", .field_count = 3,
                .fields = role_definitions[ROLE_NAMING].fields},
    [FORK] = {LITL_KIND_EVENT, OMP(FORK), .name = "omp_fork", WITH("level")},
    [BEGIN_TEAM] = {LITL_KIND_BEGIN, OMP(PARALLEL), .name = "omp_parallel", WITH("level")},
    [END_TEAM] = {LITL_KIND_END, OMP(PARALLEL), .name = "omp_parallel"},
    [BEGIN_ACQUIRE] = {LITL_KIND_BEGIN, OMP(ACQUIRE), .name = "omp_lock_wait", WITH("lock")},
    [END_ACQUIRE] = {LITL_KIND_END, OMP(ACQUIRE), .name = "omp_lock_wait"},
    [UNLOCK] = {LITL_KIND_EVENT, OMP(RELEASE), .name = "omp_unlock", WITH("lock")},
    [BEGIN_CRITICAL] = {LITL_KIND_BEGIN, OMP(HELD), .name = "omp_critical", WITH("lock")},
    [END_CRITICAL] = {LITL_KIND_END, OMP(HELD), .name = "omp_critical"},
    [BEGIN_MUTEX] = {LITL_KIND_BEGIN, PTHREAD(MUTEX), .name = "lock", WITH("object")},
    [END_MUTEX] = {LITL_KIND_END, PTHREAD(MUTEX), .name = "lock"},
    [END_MUTEX_FAILED] = {LITL_KIND_END, PTHREAD(MUTEX), .name = "lock", WITH("error")},
    [BEGIN_CONDITION] = {LITL_KIND_BEGIN, PTHREAD(CONDITION), .name = "wait", WITH("object")},
    [END_CONDITION] = {LITL_KIND_END, PTHREAD(CONDITION), .name = "wait"},
    [WAKE] = {LITL_KIND_EVENT, PTHREAD(WAKE), .name = "signal", WITH("object")}};
/* clang-format on */

static inline bool describe(uint32_t code, struct carry_definition *definition)
{
    if (code < CODES)
        *definition = definitions[code];
    return code && code < CODES;
}

static inline struct event named(int64_t time, uint32_t thread, enum code code, uint64_t value)
{
    bool has_text = code == BEGIN_A_WITH_TEXT || code == NAMING;

    return (struct event){time,
                          thread,
                          code,
                          has_text ? RECORD_NAMED_TEXT : RECORD_NAMED,
                          (uint8_t)definitions[code].field_count,
                          .words = {definitions[code].field_count ? value : 0}};
}

static inline struct event draw_named(uint64_t *seed)
{
    enum code code = BEGIN_A + random_below(seed, NAMING + 1 - BEGIN_A);
    struct event event = named(0, 0, code, 16 * (uint64_t)(1 + random_below(seed, ADDRESSES)));

    if (event.type == RECORD_NAMED_TEXT && random_below(seed, 3))
        snprintf(event.text, sizeof event.text, "t%u", random_below(seed, 1000));
    if (!random_below(seed, 3))
        event.words[event.count++] = 2 + random_below(seed, 50);
    return event;
}

/* Addresses are few, so they are freed twice and handed out twice. Some calls fail. */
static inline struct event draw_heap_event(uint64_t *seed, enum code heap)
{
    static const uint8_t types[] = {RECORD_ALLOC, RECORD_ALLOC,      RECORD_ALLOC,
                                    RECORD_FREE,  RECORD_FREE,       RECORD_REALLOC,
                                    RECORD_FREE,  RECORD_REGION_ADD, RECORD_REGION_REMOVE};
    struct event event = {.code = heap, .type = types[random_below(seed, heap == POOL ? 9 : 6)]};
    bool is_range = heap == MMAP || event.type > RECORD_FREE;
    uint64_t unit = is_range ? PAGE : 16, *words = event.words + (event.type == RECORD_REALLOC);

    event.words[0] = unit * random_below(seed, is_range ? PAGES - 8 : ADDRESSES);
    words[HEAP_ADDRESS] = unit * random_below(seed, is_range ? PAGES - 8 : ADDRESSES);
    words[HEAP_SIZE] = is_range ? PAGE * (uint64_t)random_below(seed, 8) : random_below(seed, 40);
    words[HEAP_STACK] = 2 + random_below(seed, 50);
    event.count = HEAP_STACK + 1;
    if (event.type == RECORD_FREE && heap == MALLOC) {
        words[HEAP_SIZE] = words[HEAP_STACK] = 0;
        event.count = 1;
    } else if (event.type < RECORD_FREE && heap == MMAP) {
        words[HEAP_USABLE] = MAX(words[HEAP_SIZE], PAGE);
        words[HEAP_SIZE] = words[HEAP_USABLE] - random_below(seed, PAGE);
        words[HEAP_OLD_SIZE] = event.type == RECORD_REALLOC ? PAGE * random_below(seed, 4) : 0;
        event.count = HEAP_WORDS;
    } else if (event.type < RECORD_FREE && heap == POOL) {
        words[HEAP_TYPE] = (uint64_t)TYPE * random_below(seed, 2);
        words[HEAP_FLAGS] = random_below(seed, 2);
        event.count = HEAP_FLAGS + 1;
    } else if (event.type < RECORD_FREE && !random_below(seed, 8)) {
        words[HEAP_SIZE] <<= 30 * random_below(seed, 2);
        words[HEAP_USABLE] = words[HEAP_SIZE] + 100;
        event.count = HEAP_USABLE + 1;
    }
    event.count += event.type == RECORD_REALLOC;
    if (heap == POOL && !random_below(seed, 60))
        event = (struct event){.code = POOL, .type = RECORD_FREE_ALL, .count = 3};
    return event;
}

/* Events of one time are in the order of their threads, as a reader gives them. */
static inline events_t draw_history(uint64_t seed, size_t count, bool has_ties)
{
    events_t history = {0};
    int64_t time = 1000;

    for (uint32_t last = 0; history.count < count;) {
        uint32_t kind = random_below(&seed, 5), thread = 1 + random_below(&seed, THREADS);
        struct event event =
            kind < 4 ? draw_heap_event(&seed, MAX(kind, MALLOC)) : draw_named(&seed);

        event.time = time += !has_ties || thread < last;
        event.thread = last = thread;
        assert_true(vec_push(&history, event));
    }
    return history;
}

#endif
