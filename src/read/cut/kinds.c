/* Decides what a cut does with each definition's events, and notes what the kept ones use. */
#include "config.h"

#include "carry/mpi.h"
#include "format/mpi_counts.h"
#include "read/cut/state.h"

static enum cut_care care_of(const struct definition *definition, enum role role)
{
    unsigned tracer = definition->tracer;

    if (definition->kind == DEFINES_HEAP || role == ROLE_PAUSED || role == ROLE_RESUMED ||
        role == ROLE_NAMING)
        return CARE_ALL;
    if (definition->kind == LITL_KIND_COUNTER)
        return CARE_COUNTER;
    if (definition->kind == LITL_KIND_BEGIN || definition->kind == LITL_KIND_END)
        return tracer == TRACER_NONE || tracer == TRACER_FUNCTIONS ? CARE_SPAN : CARE_ALL;
    return tracer == TRACER_NONE || tracer == TRACER_CPU ? CARE_NONE : CARE_ALL;
}

static bool wants(const struct cut *cut, const char *name, uint32_t code)
{
    const struct cut_filter *filter = cut->request.filter;

    return !filter->wants_name || filter->wants_name(filter->context, name, code);
}

/* Equal names have one address. Counters of one name may be kept apart, so each has its own. */
static uint32_t number_name(struct cut *cut, struct table *names, const struct cut_kind *kind)
{
    uintptr_t key = (uintptr_t)kind->definition->name;
    uintptr_t number = cut_is_span(kind) ? (uintptr_t)table_get(names, key) : 0;

    if (number)
        return (uint32_t)number;
    number = ++cut->name_count;
    cut->has_failed |= cut_is_span(kind) && !table_put(names, key, (void *)number);
    return (uint32_t)number;
}

static void add_kind(struct cut *cut, struct table *names, uint64_t code,
                     const struct definition *definition)
{
    struct cut_kind *kind = table_add(&cut->kinds, code, sizeof *kind);

    cut->has_failed |= !kind;
    if (!kind)
        return;
    kind->definition = definition;
    kind->role = role_of(definition->name);
    bool is_named = definition->kind <= DEFINES_HEAP && wants(cut, definition->name, 0);
    cut->has_wanted_name |= is_named;
    kind->is_wanted = is_named || definition->kind > DEFINES_HEAP || kind->role == ROLE_PAUSED ||
                      kind->role == ROLE_RESUMED || code == MPI_COUNT_ID;
    /* That the recorder had one of its own tells readers what was recorded. */
    kind->is_used = cut->request.positions || (kind->role && kind->is_wanted);
    kind->care = kind->is_wanted ? care_of(definition, kind->role) : CARE_NONE;
    if (cut_is_span(kind) || kind->care == CARE_COUNTER)
        kind->name = number_name(cut, names, kind);
    kind->types = definition->kind <= LITL_KIND_COUNTER ? 1 << RECORD_NAMED | 1 << RECORD_NAMED_TEXT
                  : definition->kind == DEFINES_HEAP ? (2 << RECORD_FREE_ALL) - (1 << RECORD_ALLOC)
                                                     : 0;
    if (kind->is_wanted && definition->kind == LITL_KIND_BEGIN &&
        definition->tracer < TRACER_ID_COUNT)
        kind->begun_by = (uint8_t)(1u << definition->tracer);
    kind->is_end = definition->kind == LITL_KIND_END;
    kind->is_mpi = definition->tracer == TRACER_MPI;
    cut->has_mpi |= kind->is_mpi;
    if (code < COUNT_OF(cut->low_kinds))
        cut->low_kinds[code] = kind;
    cut->cares |= 1u << kind->care;
    cut->has_calls |= definition->tracer > TRACER_MALLOC;
    cut->has_heaps |= definition->kind == DEFINES_HEAP && kind->is_wanted;
}

/* The carry's own events have a definition only once a trace has been cut. */
static void add_counts(struct cut *cut, struct table *names)
{
    const struct carry_definition *given = carry_mpi_definition(MPI_COUNT_ID);
    struct definition *own = &cut->counts.definition;

    *own = (struct definition){
        given->kind, .name = given->name, .field_count = (uint32_t)given->field_count,
        .tracer = (uint8_t)given->tracer, .operation = (uint8_t)given->operation};
    memcpy(own->fields, given->fields, given->field_count * sizeof *given->fields);
    add_kind(cut, names, MPI_COUNT_ID, own);
    struct cut_kind *kind = table_get(&cut->kinds, MPI_COUNT_ID);
    if (kind)
        kind->is_used = false;
}

void cut_list_kinds(struct cut *cut)
{
    static const struct definition none = {.name = ""};
    const struct table *definitions = &cut->process->definitions;
    struct table names = {0};

    cut->unwanted_code = (struct cut_kind){.definition = &none};
    cut->wanted_code = (struct cut_kind){.definition = &none, .is_wanted = true};
    cut->unknown =
        (struct cut_kind){.definition = &none, .is_wanted = !cut->request.filter->wants_name};
    for (size_t i = 0; i < definitions->capacity; i++)
        if (definitions->slots[i].value)
            add_kind(cut, &names, definitions->slots[i].key, definitions->slots[i].value);
    if (cut->has_mpi && !table_get(definitions, MPI_COUNT_ID))
        add_counts(cut, &names);
    table_free(&names, NULL);
}

struct cut_kind *cut_find_kind(struct cut *cut, uint32_t code, unsigned type)
{
    type &= ~(unsigned)RECORD_UNCONFIRMED;
    if (type <= RECORD_PACKED)
        return wants(cut, NULL, code) ? &cut->wanted_code : &cut->unwanted_code;
    struct cut_kind *kind = table_get(&cut->kinds, code);
    return kind && type <= RECORD_LAST && kind->types >> type & 1 ? kind : &cut->unknown;
}

static void use_definition(struct cut *cut, uint64_t id, unsigned its_kind)
{
    struct cut_kind *kind = id ? table_get(&cut->kinds, id) : NULL;

    if (kind && kind->definition->kind == its_kind)
        kind->is_used = true;
}

static void use_stack(struct cut *cut, uint32_t stack)
{
    uint32_t *recent = &cut->recent_stacks[stack % COUNT_OF(cut->recent_stacks)];

    if (stack > STACK_CUT && *recent != stack)
        cut_mark(cut, &cut->stacks, *recent = stack);
}

static void follow_span(struct cut *cut, struct cut_thread *thread, const struct cut_kind *kind)
{
    uintptr_t depth = MAX((uintptr_t)table_get(&thread->depths, kind->name), 1);

    depth = kind->definition->kind == LITL_KIND_BEGIN ? depth + 1 : MAX(depth - 1, 1);
    cut->has_failed |= !table_put(&thread->depths, kind->name, (void *)depth);
}

void cut_use(struct cut *cut, struct cut_thread *thread, const struct cut_event *event)
{
    const struct carry_event *stored = &event->stored;
    const struct definition *definition = event->kind->definition;

    event->kind->is_used = true;
    if (cut_is_heap_type(stored->type)) {
        size_t first = stored->type == RECORD_REALLOC;

        use_stack(cut, (uint32_t)cut_word(stored, first + HEAP_STACK));
        use_definition(cut, cut_word(stored, first + HEAP_TYPE), DEFINES_TYPE);
        return;
    }
    if (!definition->kind)
        return;
    use_stack(cut, (uint32_t)cut_word(stored, definition->field_count));
    for (unsigned i = 0; definition->text_ids >> i; i++)
        if (definition->text_ids >> i & 1)
            use_definition(cut, cut_word(stored, i), DEFINES_TEXT);
    if (event->kind->role == ROLE_SNAPSHOT && cut->keeps_snapshots && stored->time >= cut->from)
        cut_mark(cut, &cut->snapshots, cut_word(stored, 0));
    if (cut->follows_spans && cut_is_span(event->kind))
        follow_span(cut, thread, event->kind);
}

bool cut_names_more(const struct cut *cut, const struct shape *shape, const struct cut_kind *kind)
{
    const struct definition *definition = kind->definition;

    if (kind->role == ROLE_SNAPSHOT || (cut->follows_spans && cut_is_span(kind)))
        return true;
    if (cut->request.positions)
        return false;
    if (cut_is_heap_type(shape->type & ~(unsigned)RECORD_UNCONFIRMED))
        return shape->bytes > 8 * HEAP_STACK;
    return definition->kind && (definition->text_ids || shape->bytes > 8 * definition->field_count);
}
