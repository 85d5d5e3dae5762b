/* Keeps a process's regions and paths, and tells what the spans of each definition mean. */
#include "config.h"

#include "analysis/regions/tally.h"

/* Mutual recursion, or spans that do not nest, can give every span a path of its own. */
#define TALLY_PATHS_MAX (1u << 18)

static enum activity activity_of(enum tracer_id tracer, unsigned operation)
{
    switch (tracer) {
    case TRACER_MPI:
        return operation >= MPI_OP_FILE_OPEN && operation <= MPI_OP_FILE_OTHER ? ACTIVITY_IO
                                                                               : ACTIVITY_MPI;
    case TRACER_OMP:
        return operation == OMP_OP_BARRIER || operation == OMP_OP_TASKWAIT ? ACTIVITY_OPENMP
               : operation == OMP_OP_ACQUIRE                               ? ACTIVITY_LOCKS
                                                                           : ACTIVITY_COMPUTE;
    case TRACER_PTHREAD:
        return ACTIVITY_LOCKS;
    case TRACER_IO:
        return ACTIVITY_IO;
    default:
        return ACTIVITY_COMPUTE;
    }
}

struct region_tally *tally_region(struct tally *tally, const char *name, enum tracer_id tracer,
                                  enum activity activity)
{
    uint64_t key = region_key(name, tracer);
    struct region_tally *region = table_get(&tally->by_name, key);

    if (!region && vec_reserve(&tally->regions, tally->regions.count + 1) &&
        (region = table_add(&tally->by_name, key, sizeof *region))) {
        *region = (struct region_tally){.name = name,
                                        .number = (uint32_t)tally->regions.count,
                                        .tracer = tracer,
                                        .activity = activity};
        tally->regions.items[tally->regions.count++] = region;
    }
    return region;
}

static enum tracer_id tracer_of(const struct definition *definition)
{
    return definition && definition->tracer < TRACER_ID_COUNT ? definition->tracer : TRACER_NONE;
}

struct region_tally *tally_region_of(struct tally *tally, const struct definition *definition)
{
    enum tracer_id tracer = tracer_of(definition);

    return tally_region(tally, definition->name, tracer,
                        activity_of(tracer, definition->operation));
}

/* Only filling in an event moves its stream on to the next one's text. */
static bool has_text(const litl_event_t *event)
{
    for (uint32_t i = 0; i < event->field_count; i++)
        if (event->fields[i].type == LITL_FIELD_STRING)
            return true;
    return false;
}

static struct span_type *add_type(struct tally *tally, struct filter *filter,
                                  const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    enum tracer_id tracer = tracer_of(definition);
    unsigned operation = definition ? definition->operation : 0;
    struct span_type *type = table_add(&tally->types, (uintptr_t)event->fields, sizeof *type);

    if (!type)
        return NULL;
    struct span_fields has = span_fields_of(event->fields, event->field_count, tracer, operation);
    *type =
        (struct span_type){NULL,      STEP_GENERAL, has.count,      has.inside,  has.thread,
                           has.level, has.joined,   has.is_resumed, has.is_join, has.is_special};
    if (filter_by_name(filter, event) &&
        !(type->region = tally_region(tally, event->name, tracer, activity_of(tracer, operation))))
        return NULL;
    if (type->region && !type->is_special && !has_text(event))
        type->step = event->kind == LITL_KIND_BEGIN ? STEP_BEGIN : STEP_END;
    return type;
}

void tally_skip_type(struct tally *tally, const litl_event_t *event)
{
    struct span_type *type;

    if (table_get(&tally->types, (uintptr_t)event->fields))
        return;
    if ((type = table_add(&tally->types, (uintptr_t)event->fields, sizeof *type)))
        type->step = has_text(event) ? STEP_GENERAL : STEP_SKIP;
    tally->has_failed |= !type;
}

const struct span_type *tally_find_type(struct tally *tally, struct filter *filter,
                                        const litl_event_t *event)
{
    const struct span_type *type = table_get(&tally->types, (uintptr_t)event->fields);

    if (!type && !(type = add_type(tally, filter, event)))
        tally->has_failed = true;
    else
        *tally_cache_slot(tally, event) = (struct cached_type){event->fields, *type};
    return type;
}

struct region_call *tally_add_call(struct tally *tally, struct region_tally *region)
{
    struct region_call *call = malloc(sizeof *call);

    if (!call || !vec_push(&tally->all_calls, call)) {
        free(call);
        tally->has_failed = true;
        return NULL;
    }
    *call = (struct region_call){region, .number = (uint32_t)tally->all_calls.count - 1};
    return call;
}

const struct region_call *tally_call(struct tally *tally, struct region_tally *region,
                                     struct process *process, uint32_t stack)
{
    uint64_t key = (uint64_t)region->number << 32 | stack;
    struct region_call *call = table_get(&tally->calls, key);

    if (!call && (call = tally_add_call(tally, region))) {
        call->origin = (struct origin){process, NULL, stack, 0};
        tally->has_failed |= !table_put(&tally->calls, key, call);
    }
    return call;
}

uint32_t tally_path(struct tally *tally, uint32_t parent, const struct region_call *call)
{
    uint64_t key = (uint64_t)parent << 32 | call->number;
    uintptr_t path = (uintptr_t)table_get(&tally->children, key);

    if (path)
        return (uint32_t)path;
    if (parent && tally->paths.count >= TALLY_PATHS_MAX) {
        tally->counts.cut_paths++;
        return tally_path(tally, 0, call);
    }
    if (vec_push(&tally->paths, (struct path_tally){.call = call, .parent = parent}) &&
        table_put(&tally->children, key, (void *)(path = tally->paths.count - 1)))
        return (uint32_t)path;
    tally->has_failed = true;
    return 0;
}

bool tally_name(struct tally *tally, struct calls *calls)
{
    VEC_FOR_EACH (call, &tally->all_calls)
        call->site = call->origin.stack ? calls_site(calls, &call->origin) : NULL;
    for (size_t i = 0; !calls->has_failed && i < tally->cpu.totals.count; i++) {
        calls_unfold_whole(calls, &tally->cpu.totals.items[i].origin);
        VEC_FOR_EACH (frame, &calls->stack) {
            calls_check(calls, vec_push(&tally->frames, frame));
            if (location_is_main(frame))
                break;
        }
        calls_check(calls, vec_push(&tally->frames, NULL));
    }
    return !calls->has_failed;
}

void tally_free(struct tally *tally)
{
    if (tally->listener)
        tally->watcher->close(tally->listener);
    free(tally->frames.items);
    VEC_FOR_EACH (region, &tally->regions)
        durations_free(&region->durations);
    VEC_FOR_EACH (path, &tally->paths)
        durations_free(&path.durations);
    VEC_FOR_EACH (call, &tally->all_calls)
        free(call);
    free(tally->regions.items);
    free(tally->paths.items);
    free(tally->all_calls.items);
    table_free(&tally->types, free);
    table_free(&tally->by_name, free);
    table_free(&tally->children, NULL);
    table_free(&tally->calls, NULL);
    table_free(&tally->cpu_places, NULL);
    cpu_profile_free(&tally->cpu);
}
