/* Sorts definitions by what they matter for. */
#include "carry/codes.h"

#include "carry/mpi.h"
#include "format/omp_events.h"
#include "format/pthread_events.h"
#include "format/tracers.h"

#define FIRST_COUNT 64

static enum purpose omp_purpose(unsigned operation)
{
    return operation == OMP_OP_FORK                                  ? PURPOSE_FORK
           : operation == OMP_OP_PARALLEL                            ? PURPOSE_TEAM
           : operation == OMP_OP_ACQUIRE                             ? PURPOSE_ACQUIRE
           : operation == OMP_OP_RELEASE || operation == OMP_OP_HELD ? PURPOSE_RELEASE
                                                                     : PURPOSE_NONE;
}

static enum purpose pthread_purpose(unsigned operation)
{
    if (operation >= PTHREAD_OP_MUTEX && operation <= PTHREAD_OP_WRITE_LOCK)
        return PURPOSE_LOCK_WAIT;
    if (operation == PTHREAD_OP_SEMAPHORE || operation == PTHREAD_OP_CONDITION)
        return PURPOSE_WAKE_WAIT;
    return operation == PTHREAD_OP_WAKE ? PURPOSE_WAKE : PURPOSE_NONE;
}

static enum purpose purpose_of(const struct carry_definition *definition)
{
    if (definition->kind == LITL_KIND_COUNTER)
        return PURPOSE_COUNTER;
    if (definition->role == ROLE_PAUSED || definition->role == ROLE_RESUMED)
        return definition->role == ROLE_PAUSED ? PURPOSE_PAUSE : PURPOSE_RESUME;
    if (definition->role == ROLE_NAMING && definition->field_count)
        return PURPOSE_NAMING;
    if (definition->tracer == TRACER_MPI)
        return carry_mpi_wants(definition) ? PURPOSE_MPI : PURPOSE_NONE;
    return definition->tracer == TRACER_OMP       ? omp_purpose(definition->operation)
           : definition->tracer == TRACER_PTHREAD ? pthread_purpose(definition->operation)
                                                  : PURPOSE_NONE;
}

static const char *wanted_field(const struct code_info *info)
{
    if (info->purpose >= PURPOSE_LOCK_WAIT)
        return info->kind == LITL_KIND_END ? PTHREAD_ERROR_FIELD : PTHREAD_OBJECT_FIELD;
    return info->purpose == PURPOSE_FORK ? OMP_LEVEL_FIELD : OMP_LOCK_FIELD;
}

bool code_describe(const struct carry_options *options, uint32_t code,
                   struct carry_definition *definition)
{
    const struct carry_definition *own = carry_mpi_definition(code);

    *definition = own ? *own : (struct carry_definition){0};
    return own || options->describe(options->context, code, definition);
}

static struct code_info describe(const struct carry_options *options, uint32_t code)
{
    struct carry_definition definition;
    struct code_info info = {.code = code};

    if (!code_describe(options, code, &definition) || definition.kind < LITL_KIND_EVENT ||
        definition.kind > LITL_KIND_COUNTER || definition.field_count > LITL_MAX_FIELDS)
        return info;
    info.name = definition.name
                    ? hash_string(0xcbf29ce484222325u + definition.role, definition.name)
                    : definition.pair;
    info.kind = (uint8_t)definition.kind;
    info.purpose = (uint8_t)purpose_of(&definition);
    info.field = info.field_count = (uint8_t)definition.field_count;
    for (uint8_t i = info.field_count; i--;) {
        info.has_text |= definition.fields[i].type == LITL_FIELD_STRING;
        if (!strcmp(definition.fields[i].name, wanted_field(&info)))
            info.field = i;
    }
    return info;
}

void code_cache_open(struct code_cache *cache, struct pool *pool)
{
    *cache = (struct code_cache){.infos = &cache->only, .pool = pool};
}

/* Without memory, the smaller one does. */
static void grow(struct code_cache *cache)
{
    size_t count = MAX(4 * (cache->mask + 1), FIRST_COUNT), size = sizeof *cache->infos;
    struct code_info *infos =
        count * size <= CODE_CACHE_MAX_BYTES ? pool_take_zeroed(cache->pool, count * size) : NULL;

    cache->misses = 0;
    if (!infos)
        return;
    if (cache->mask)
        pool_give(cache->pool, cache->infos, (cache->mask + 1) * size);
    cache->infos = infos;
    cache->mask = count - 1;
}

const struct code_info *code_cache_load(struct code_cache *cache, uint32_t code)
{
    if (cache->misses++ >= 2 * cache->mask)
        grow(cache);
    struct code_info *info = &cache->infos[code & cache->mask];
    *info = code ? describe(cache->pool->options, code) : (struct code_info){0};
    return info;
}
