/* What a definition means to a carry, in a cache that needs no lock because each user has one. */
#ifndef CARRY_CODES_H
#define CARRY_CODES_H

#include "carry/memory.h"

/* What its events matter for, beyond being the ends of a span. */
enum purpose {
    PURPOSE_NONE,
    /* These are the thread's. */
    PURPOSE_FORK,    /* `field` is the level */
    PURPOSE_TEAM,    /* omp_parallel */
    PURPOSE_ACQUIRE, /* here and next, `field` is the lock */
    PURPOSE_RELEASE,
    /* These are the process's. */
    PURPOSE_COUNTER,
    PURPOSE_PAUSE,
    PURPOSE_RESUME,
    PURPOSE_NAMING,
    PURPOSE_MPI,
    PURPOSE_LOCK_WAIT, /* from here on, `field` is the object; in an end, the error */
    PURPOSE_WAKE_WAIT,
    PURPOSE_WAKE
};

struct code_info {
    uint64_t name; /* a hash */
    uint32_t code;
    uint8_t kind; /* 0 unless it defines an event */
    uint8_t purpose;
    uint8_t field; /* `field_count` if it has none */
    uint8_t field_count : 7, has_text : 1;
};

/* Open it before use. */
struct code_cache {
    struct code_info *infos, only;
    size_t mask, misses;
    struct pool *pool;
};

#define CODE_CACHE_MAX_BYTES ((size_t)256 << 10)

/* False if it has no definition. */
bool code_describe(const struct carry_options *options, uint32_t code,
                   struct carry_definition *definition);

void code_cache_open(struct code_cache *cache, struct pool *pool);
const struct code_info *code_cache_load(struct code_cache *cache, uint32_t code);

/* Valid until the next call. */
ALWAYS_INLINE const struct code_info *code_info(struct code_cache *cache, uint32_t code)
{
    const struct code_info *info = &cache->infos[code & cache->mask];

    return likely(info->code == code) ? info : code_cache_load(cache, code);
}

/* Readers take an event that does not fit its definition for an unknown one. */
ALWAYS_INLINE bool code_fits(const struct code_info *info, const struct carry_event *event)
{
    return info->kind && (unsigned)(event->word_count - info->field_count) <= 1 &&
           event->type == RECORD_NAMED + info->has_text;
}

static inline uint64_t code_field(const struct code_info *info, const struct carry_event *event)
{
    return info->field < info->field_count ? event->words[info->field] : 0;
}

static inline bool is_named_type(unsigned type)
{
    return type == RECORD_NAMED || type == RECORD_NAMED_TEXT;
}

static inline bool is_heap_type(unsigned type)
{
    return type >= RECORD_ALLOC && type <= RECORD_FREE_ALL;
}

#endif
