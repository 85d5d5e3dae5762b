/* Begins and ends spans, and defines each event when it first occurs. */
#include "config.h"

#include "preload/mpi/span.h"

#include "preload/mpi/attached.h"
#include "preload/mpi/requests.h"

#define ROW(name, width, operation, form, ...) {"MPI_" #name, MPI_OP_##operation, form},
const struct call_type call_types[CALL_COUNT] = {ALL_CALLS};

_Atomic uint64_t definitions[EVENT_COUNT][DEFINITION_SLOTS];
atomic_uint attention = ATTEND_NO_WORLD;
__thread struct thread_state thread_state LITL_TLS_MODEL_;

struct call_type event_call_type(unsigned event)
{
    static const struct call_type instants[] = {{"mpi_complete", .operation = MPI_OP_COMPLETE},
                                                {"mpi_cancelled", .operation = MPI_OP_CANCELLED},
                                                {"mpi_comm", .operation = MPI_OP_COMM_MEMBERS},
                                                {"mpi_skipped", .operation = MPI_OP_SKIPPED}};

    if (event >= EVENT_START)
        return (struct call_type){"mpi_start", .operation = (uint8_t)(event - EVENT_START)};
    return event < CALL_COUNT ? call_types[event] : instants[event - CALL_COUNT];
}

static litl_id_t define(unsigned event, uint32_t key)
{
    const struct call_type call = event_call_type(event);
    litl_field_t fields[MPI_FIELD_LIMIT];
    struct event_type type = {call.name, fields, .kind = key & 3, .tracer = TRACER_MPI,
                              .operation = call.form == PERSISTENT ? MPI_OP_PERSISTENT_INIT
                                                                   : call.operation};

    for (enum mpi_field field = 0; field < MPI_FIELD_LIMIT; field++)
        if (key >> 2 >> field & 1)
            fields[type.field_count++] =
                (litl_field_t){mpi_field_name(field),
                               field >= MPI_FIELD_MEMBERS ? LITL_FIELD_STRING : LITL_FIELD_INT};
    return recorder.define_event(&type);
}

litl_id_t definition_find(unsigned event, uint32_t key)
{
    for (unsigned i = 0; i < DEFINITION_SLOTS; i++) {
        _Atomic uint64_t *slot = &definitions[event][(definition_slot(key) + i) % DEFINITION_SLOTS];
        uint64_t kept = *slot;

        if (kept >> 32 == key)
            return (litl_id_t)kept;
        if (kept)
            continue;
        litl_id_t id = define(event, key);
        if (id)
            *slot = (uint64_t)key << 32 | id;
        return id;
    }
    return define(event, key);
}

bool put_unless_paused(unsigned event, litl_kind_t kind, uint32_t set, const uint64_t *words,
                       size_t count, uint8_t **record)
{
    litl_id_t id = definition_id(event, kind, set);
    bool was_recording = runtime_is_recording();
    uint8_t *put =
        id ? litl_put_slow_(litl_gate_now_(), id, RECORD_NAMED | PUT_AS_IT_IS, words, 8 * count)
           : NULL;

    if (record)
        *record = put ? put - RECORD_LITL_T : NULL;
    return put || (was_recording && runtime_is_recording()); /* or it is counted as lost */
}

bool put_or_skip(unsigned event, litl_kind_t kind, uint32_t set, const uint64_t *words,
                 size_t count, uint8_t **record)
{
    bool is_put = put_unless_paused(event, kind, set, words, count, record);

    if (!is_put)
        skipped_take(event, kind, set, words);
    return is_put;
}

void put_event(struct stamp *stamp, unsigned event, litl_kind_t kind, const struct fields *fields)
{
    put_inline(stamp, event, kind, fields);
}

void put_with_text(unsigned event, litl_kind_t kind, const struct fields *fields,
                   enum mpi_field field, const char *text, uint32_t site)
{
    litl_id_t id = definition_id(event, kind, fields->set | 1u << field);
    litl_value_t values[COUNT_OF(fields->words)];

    for (unsigned i = 0; i < fields->count; i++)
        values[i].u = fields->words[i];
    values[fields->count].s = text;
    if (id)
        recorder.put_text(id, values, site);
}

void *span_attend(struct mpi_span *span)
{
    /* MPI_Abort may come from a signal handler. */
    if (unlikely(attention & ATTEND_ATTACHED) && span->call != CALL_Abort)
        attached_meet_call();
    unsigned reasons = attention;
    bool is_from_pmpi = thread_state.is_from_pmpi;
    void *real = __atomic_load_n(&pmpi_hooks[span->call].next, __ATOMIC_RELAXED);
    void *next =
        is_from_pmpi ? real : __atomic_load_n(&mpi_hooks[span->call].next, __ATOMIC_RELAXED);

    thread_state.is_from_pmpi = false;
    span->flags = 0;
    if (reasons & ATTEND_NO_WORLD || thread_state.is_in_tool)
        return next;
    span->flags = SPAN_SEEN;
    if (!(reasons & (ATTEND_PAUSED | ATTEND_STOPPED)) && events_are_wanted())
        span->flags |= SPAN_RECORDED;
    /* Read again, for a pause that has ended since. MPI_Abort may come from a signal handler. */
    if (span_is_recorded(span) && attention & ATTEND_SKIPPED && span->call != CALL_Abort &&
        !skipped_flush())
        span->flags = SPAN_SEEN;
    if (reasons & ATTEND_TOOL && real && next != real) {
        span->flags |= SPAN_IN_TOOL;
        thread_state.is_in_tool = true;
    }
    return next;
}

void span_clean_up(struct mpi_span *span)
{
    if (span->flags & SPAN_IN_TOOL)
        thread_state.is_in_tool = false;
    if (span->flags & SPAN_SEEN)
        request_started(span, MPI_LEFT_EARLY, NULL);
}

static __attribute__((noinline)) void begin_slowly(struct mpi_span *span,
                                                   const struct fields *fields)
{
    if (!put_or_skip(span->call, LITL_KIND_BEGIN, fields->set, fields->words, fields->count, NULL))
        span->flags &= (uint8_t)~SPAN_RECORDED;
}

void span_begin(struct mpi_span *span, struct fields *fields, struct object *comm)
{
    if (call_types[span->call].form != BLOCKING)
        request_prepare(span, fields, comm);
    if (!span_is_recorded(span)) {
        skipped_take(span->call, LITL_KIND_BEGIN, fields->set, fields->words);
        return;
    }
    fields->words[fields->count++] = span_site(span);
    litl_id_t id = definition_id(span->call, LITL_KIND_BEGIN, fields->set);
    if (likely(id) && unlikely(!put_words_inline(NULL, litl_key_(litl_gate_now_()), id,
                                                 RECORD_NAMED, fields->words, fields->count)))
        begin_slowly(span, fields);
}

int error_class(int result)
{
    int class = result;

    /* Not every MPI can tell once it is finalized. */
    if (result > 0 && !(attention & ATTEND_NO_WORLD))
        mpi.Error_class(result, &class);
    return class;
}

static __attribute__((cold, noinline)) void skip_end(const struct mpi_span *span, int result,
                                                     struct fields *fields)
{
    if (result != MPI_SUCCESS)
        fields_add(fields, MPI_FIELD_ERROR, error_class(result));
    skipped_take(span->call, LITL_KIND_END, fields->set, fields->words);
}

void span_end_with(struct mpi_span *span, struct stamp *stamp, int result, struct fields *fields)
{
    span_skip(span);
    if (!span_is_recorded(span)) {
        skip_end(span, result, fields);
        return;
    }
    if (unlikely(result != MPI_SUCCESS))
        fields_add(fields, MPI_FIELD_ERROR, error_class(result));
    put_inline(stamp, span->call, LITL_KIND_END, fields);
}

void span_end(struct mpi_span *span, int result)
{
    FIELDS(fields);

    span_end_with(span, NULL, result, &fields);
}
