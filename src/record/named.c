/* The probes of litl.h that are functions: definitions, events with strings, and heaps. */
#include "config.h"

#include <stdio.h>

#include "format/meta.h"
#include "litl.h"
#include "record/control.h"
#include "record/define.h"
#include "record/named.h"
#include "record/probe.h"
#include "record/put.h"

#define NO_DEFINITION "an event has no valid definition"

/* For the function that the program calls. */
#define STACK_IF_ASKED() \
    (unlikely(probe_event_stack) && is_recording() ? probe_event_stack(&CALLER()) : STACK_NONE)

static bool is_recording(void)
{
    return litl_key_(litl_gate_now_()) != LITL_KEY_OFF_ && !self.guarded;
}

static litl_id_t define(const struct definition_key *key)
{
    struct guard guard;

    if (define_flaw(key))
        return 0;
    litl_id_t id = define_find(key);
    if (id || !guard_enter(&guard))
        return id;
    struct registry *registry = registry_lock();
    struct definition *definition = (id = define_find(key)) ? NULL : define_add(key);
    if (definition) {
        if (registry->process_trace)
            trace_write_definitions(registry->process_trace);
        define_publish(definition);
        id = definition->id;
    }
    registry_unlock();
    guard_leave(&guard);
    return id;
}

litl_id_t named_own(enum role role)
{
    const struct role_definition *own = &role_definitions[role];

    return define(&(struct definition_key){own->kind, own->name, own->fields, own->field_count,
                                           .role = role});
}

litl_id_t named_define_event(struct event_type *type)
{
    litl_id_t id =
        define(&(struct definition_key){type->kind, type->name, type->fields, type->field_count,
                                        ROLE_NONE, type->tracer, type->operation});

    if (!id)
        probe_lose((struct gate *)litl_gate_now_(), NO_DEFINITION);
    __atomic_store_n(&type->id, id, __ATOMIC_RELEASE);
    return id;
}

/* A refused definition costs nothing until it is emitted, and by then it is only the id 0. So the
 * first is put into words here, for that warning. */
static const char *_Atomic refusal = NO_DEFINITION;

static void remember_refusal(const char *name, const char *flaw)
{
    static atomic_bool is_taken;
    static char text[256];
    struct guard guard;

    if (is_taken || !name || !guard_enter(&guard))
        return;
    if (!atomic_exchange(&is_taken, true)) {
        snprintf(text, sizeof text, "the event \"%.100s\" has no valid definition: %s", name, flaw);
        refusal = text;
    }
    guard_leave(&guard);
}

litl_id_t litl_define(litl_kind_t kind, const char *name, const litl_field_t *fields,
                      size_t field_count)
{
    const struct definition_key key = {kind, name, fields, field_count, .role = ROLE_NONE};
    bool has_kind = kind >= LITL_KIND_EVENT && kind <= LITL_KIND_COUNTER;
    litl_id_t id = has_kind ? define(&key) : 0;
    const char *flaw = id         ? NULL
                       : has_kind ? define_flaw(&key)
                                  : "its kind is not that of an event";

    if (flaw)
        remember_refusal(name, flaw);
    return id;
}

static void emit_with_text(struct gate *gate, const struct definition *definition,
                           const litl_value_t *values, uint64_t stack, uintptr_t frame)
{
    const litl_field_t *fields = definition->key.fields;
    size_t count = definition->key.field_count, word_count = count + (stack != STACK_NONE);
    size_t size = 1 + 8 * word_count, lengths[LITL_MAX_FIELDS];
    struct claim claim;

    for (size_t i = 0; i < count; i++) {
        bool is_text = fields[i].type == LITL_FIELD_STRING;

        lengths[i] = is_text && values[i].s ? strnlen(values[i].s, MAX_EVENT_BYTES) : 0;
        size += lengths[i] + is_text;
    }
    if (!probe_claim(&claim, gate, definition->id, RECORD_NAMED_TEXT, size, frame))
        return;
    uint8_t *words = claim.payload + 1, *text = words + 8 * word_count;
    claim.payload[0] = (uint8_t)word_count;
    memcpy(words + 8 * count, &stack, 8 * (word_count - count));
    for (size_t i = 0; i < count; i++) {
        uint64_t word = fields[i].type == LITL_FIELD_STRING ? 0 : values[i].u;

        memcpy(words + 8 * i, &word, 8);
        if (fields[i].type != LITL_FIELD_STRING)
            continue;
        /* Another thread may have shortened the string, and a zero would split it in two. */
        size_t length = lengths[i];
        if (length)
            memcpy(text, values[i].s, length);
        for (uint8_t *zero = text; (zero = memchr(zero, 0, length - (size_t)(zero - text)));)
            *zero = '?';
        text[length] = 0;
        text += length + 1;
    }
    probe_commit(&claim);
}

void named_put_text(litl_id_t event, const litl_value_t *values, uint32_t stack)
{
    emit_with_text((struct gate *)litl_gate_now_(), define_get(event), values, stack,
                   CALLER_FRAME());
}

void litl_emit(litl_id_t event, const litl_value_t *values)
{
    struct litl_gate_ *gate = litl_gate_now_();

    if (litl_key_(gate) == LITL_KEY_OFF_)
        return;
    const struct definition *definition = define_get(event);
    if (!definition || definition->key.kind > LITL_KIND_COUNTER ||
        (definition->key.field_count && !values)) {
        probe_lose((struct gate *)gate, event ? NO_DEFINITION : refusal);
        return;
    }
    uint64_t words[RECORD_MAX_WORDS], stack = STACK_IF_ASKED();
    size_t count = definition->key.field_count;
    if (definition->has_text) {
        emit_with_text((struct gate *)gate, definition, values, stack, CALLER_FRAME());
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] = values[i].u;
    words[count] = stack;
    put_words(gate, event, RECORD_NAMED, words, count + (stack != STACK_NONE));
}

void litl_name_thread(const char *name)
{
    struct guard guard;

    if (!name || !guard_enter(&guard))
        return;
    size_t size = strnlen(name, THREAD_NAME_SIZE - 1);
    while (size && ((unsigned char)name[size] & 0xc0) == 0x80)
        size--; /* not in the middle of a UTF-8 character */
    memcpy(self.name, name, size);
    self.name[size] = '\0';
    registry_lock();
    thread_visit_lanes(lane_describe_thread);
    registry_unlock();
    guard_leave(&guard);
}

litl_id_t litl_heap_define(const char *name)
{
    control_mark_pauses();
    return define(&(struct definition_key){.kind = DEFINES_HEAP, .name = name});
}

ALWAYS_INLINE void put_heap_event(litl_id_t heap, enum record_type type, const uint64_t *words,
                                  size_t count)
{
    struct litl_gate_ *gate = litl_gate_now_();

    if (likely(heap))
        put_words(gate, heap, type, words, count);
    else if (litl_key_(gate) != LITL_KEY_OFF_)
        probe_lose((struct gate *)gate, "a heap has no valid definition");
}

ALWAYS_INLINE void note_growth(size_t size)
{
    if (unlikely(atomic_load_explicit(&summary_is_on, memory_order_relaxed)))
        summary_note_growth(size);
}

litl_id_t named_type(const char *type)
{
    if (!type || !is_recording())
        return 0;
    return define(&(struct definition_key){.kind = DEFINES_TYPE, .name = type});
}

void litl_heap_alloc(litl_id_t heap, const void *block, size_t size, const char *type,
                     unsigned flags)
{
    const uint64_t words[] = {(uintptr_t)block,         size, STACK_IF_ASKED(), 0, named_type(type),
                              flags & LITL_POINTER_FREE};

    put_heap_event(heap, RECORD_ALLOC, words, COUNT_OF(words));
    note_growth(size);
}

void litl_heap_realloc(litl_id_t heap, const void *old_block, const void *block, size_t size,
                       const char *type, unsigned flags)
{
    const uint64_t words[] = {
        (uintptr_t)old_block, (uintptr_t)block,         size, STACK_IF_ASKED(), 0,
        named_type(type),     flags & LITL_POINTER_FREE};

    put_heap_event(heap, RECORD_REALLOC, words, COUNT_OF(words));
    note_growth(size);
}

void litl_heap_free(litl_id_t heap, const void *block)
{
    put_heap_event(heap, RECORD_FREE, (const uint64_t[]){(uintptr_t)block, 0, STACK_IF_ASKED()}, 3);
}

void litl_heap_free_all(litl_id_t heap)
{
    put_heap_event(heap, RECORD_FREE_ALL, (const uint64_t[]){0, 0, STACK_IF_ASKED()}, 3);
}

void litl_heap_add_region(litl_id_t heap, const void *start, size_t size)
{
    put_heap_event(heap, RECORD_REGION_ADD,
                   (const uint64_t[]){(uintptr_t)start, size, STACK_IF_ASKED()}, 3);
}

void litl_heap_remove_region(litl_id_t heap, const void *start, size_t size)
{
    put_heap_event(heap, RECORD_REGION_REMOVE,
                   (const uint64_t[]){(uintptr_t)start, size, STACK_IF_ASKED()}, 3);
}
