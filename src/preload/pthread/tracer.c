/* The pthread tracer: its events, and which libraries' calls it sees. */
#include "config.h"

#include <stdlib.h>

#include "base/parse.h"
#include "base/path.h"
#include "preload/pthread/calls.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/tracer.h"

struct hook thread_hooks[CALL_COUNT];
void *libc_calls[CALL_COUNT];
bool thread_calls_are_on;

static struct call_types {
    litl_field_t fields[2], error, thread;
    struct event_type begin, short_begin, end, failure;
} types[CALL_COUNT];
static struct hook_set set;

bool call_put(enum thread_call call, const struct caller *caller, uintptr_t first, uintptr_t second)
{
    struct event_type *type = &types[call].begin;
    uint64_t words[3] = {first, second};

    if (!calls_are_wanted())
        return false;
    if (type->operation != PTHREAD_OP_CONDITION && (type->field_count == 2 ? !second : !first))
        type = &types[call].short_begin;
    words[type->field_count] = event_site(caller);
    event_put(type, words, type->field_count + 1u);
    return true;
}

static void leave_by_jump(struct open_call *call)
{
    struct call_span *span = (struct call_span *)call;

    span->error = PTHREAD_LEFT_EARLY;
    call_end(span);
}

void call_begin(struct call_span *span, enum thread_call call, const struct caller *caller,
                uintptr_t first, uintptr_t second)
{
    span->error = PTHREAD_LEFT_EARLY;
    span->new_thread = 0;
    if ((span->is_recorded = call_put(call, caller, first, second)))
        open_call_push(&span->open, leave_by_jump, &types[call], NULL);
}

void call_end(struct call_span *span)
{
    if (!span->is_recorded)
        return;
    struct call_types *own = (struct call_types *)span->open.type;
    if (span->error)
        event_put(&own->failure, (const uint64_t[]){(uint64_t)span->error}, 1);
    else
        event_put(&own->end, (const uint64_t[]){span->new_thread}, span->new_thread != 0);
    open_call_pop(&span->open);
    span->is_recorded = false;
}

static void describe(enum thread_call call, const char *name, enum pthread_operation operation)
{
    struct call_types *own = &types[call];
    struct event_type type = {name, own->fields, 1, LITL_KIND_BEGIN, TRACER_PTHREAD, operation, 0};

    thread_hooks[call].name = name;
    libc_calls[call] = libc_function(name);
    own->error = (litl_field_t){PTHREAD_ERROR_FIELD, LITL_FIELD_INT};
    own->thread = (litl_field_t){PTHREAD_THREAD_FIELD, LITL_FIELD_INT};
    own->fields[0] = (litl_field_t){PTHREAD_OBJECT_FIELD, LITL_FIELD_POINTER};
    if (operation == PTHREAD_OP_JOIN)
        own->fields[0] = own->thread;
    else if (operation == PTHREAD_OP_CONDITION)
        own->fields[type.field_count++] = (litl_field_t){PTHREAD_MUTEX_FIELD, LITL_FIELD_POINTER};
    else if (operation >= PTHREAD_OP_MUTEX && operation <= PTHREAD_OP_WRITE_LOCK)
        own->fields[type.field_count++] = (litl_field_t){PTHREAD_HOLDER_FIELD, LITL_FIELD_INT};
    else if (operation == PTHREAD_OP_WAKE)
        type.kind = LITL_KIND_EVENT;
    own->begin = own->short_begin = type;
    own->short_begin.field_count--;
    type.kind = LITL_KIND_END;
    own->end = own->failure = type;
    own->end.fields = &own->thread;
    own->end.field_count = operation == PTHREAD_OP_CREATE;
    own->failure.fields = &own->error;
    own->failure.field_count = 1;
}

static bool is_libc(const char *path)
{
    const char *name = path_base(path);

    return !strncmp(name, "libc.", 5) || !strncmp(name, "libpthread.", 11) ||
           !strncmp(name, "ld-musl", 7);
}

void *libc_function(const char *name)
{
    const struct link_map *map = libc_first_module();

    for (size_t i = lookup_initial_count(); i--; map = map->l_next) {
        if (!is_libc(map->l_name))
            continue;
        const struct dynamic dynamic = dynamic_of(map);
        const ElfW(Sym) *symbol = dynamic_find(&dynamic, name, false);
        if (symbol)
            return (void *)(map->l_addr + symbol->st_value);
    }
    return NULL;
}

static bool wants(const struct hook *hook, const struct located *caller, bool is_own)
{
    const char *backing = getenv("LITL_BUFFER_BACKING");

    if (is_own || is_libc(caller->path))
        return false;
    /* A probe that allocates must not run inside the allocator. */
    if (backing && parse_is_word(backing, "malloc") &&
        dynamic_find(&caller->dynamic, "malloc", false))
        return false;
    /* The omp tracer shows what these waits are for, and leaves idle workers idle. */
    return types[hook - thread_hooks].begin.operation <= PTHREAD_OP_JOIN ||
           !(runtime.options.tracers >> TRACER_OMP & 1) ||
           !dynamic_find(&caller->dynamic, "__kmpc_fork_call", false);
}

static void start(void)
{
    if (!set.hooks) {
#define DESCRIBE(name, operation) describe(CALL_##name, #name, PTHREAD_OP_##operation);
        EACH_CALL(DESCRIBE)
        threads_prepare();
        locks_prepare();
        conditions_prepare();
        set = (struct hook_set){thread_hooks, CALL_COUNT, .wants = wants};
    } else if (runtime.is_late) {
        threads_forget_others();
    }
    open_calls_start();
    litl_private_add_hooks_(&set);
    thread_calls_are_on = true;
}

static void stop(void)
{
    thread_calls_are_on = false;
}

static void after_fork(void)
{
    if (set.hooks)
        threads_note_own();
}

const struct tracer pthread_tracer = {"pthread", TRACER_PTHREAD, .start = start, .stop = stop,
                                      .after_fork = after_fork};
