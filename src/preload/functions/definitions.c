/* A definition says only where its function lies. Readers look up the name. */
#include "config.h"

#include "preload/functions/definitions.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "format/functions_events.h"
#include "preload/functions/filter.h"
#include "preload/functions/lock.h"
#include "preload/runtime/unseen.h"
#include "record/define.h"

/* Our ids lie above the recorder's. Each pair still takes one of its places, so some are left. */
#define FIRST_ID (MAX_DEFINITIONS + 2)
#define MAX_PAIRS 1000000
#define NAME_SIZE 96

struct known_module {
    struct known_module *_Atomic next;
    const struct module *module; /* null for code that is in none */
    struct known_function *functions;
    struct symbol_table symbols;
};

struct known_function *_Atomic *function_buckets;

static process_lock lock;
static struct known_module *_Atomic known_modules;

bool definitions_start(void)
{
    if (!function_buckets)
        function_buckets = runtime_pages(FUNCTION_BUCKETS * sizeof *function_buckets);
    return function_buckets;
}

/* Zeroed memory that is never given back. */
static void *take(size_t size)
{
    enum { BLOCK_SIZE = 64 << 10 };
    static struct block {
        size_t used;
    } * _Atomic current;
    struct block *block = current;

    if (!block || size > BLOCK_SIZE - block->used) {
        if (!(block = runtime_pages(BLOCK_SIZE)))
            return NULL;
        block->used = sizeof(max_align_t);
        current = block;
    }
    block->used += size;
    return (char *)block + block->used - size;
}

static void note_no_room(void)
{
    static atomic_bool given;

    unseen_note(&given, UNSEEN_CALLS, program_invocation_name,
                "has functions that there is no room to define", NULL);
}

static litl_id_t define(const struct module *module, uintptr_t address,
                        enum function_operation operation)
{
    static unsigned count;
    uint8_t payload[2 * (NAME_SIZE + 7 * META_OVERHEAD)], *to = payload;
    uintptr_t offset = address - (module ? module->bias : 0);
    const char *path = module ? module->name : "";
    char name[NAME_SIZE];

    if (count == MAX_PAIRS) {
        note_no_room();
        return 0;
    }
    litl_id_t id = FIRST_ID + 2 * count++;
    snprintf(name, sizeof name, "%.64s%s0x%zx",
             path_base(module && !*path ? program_invocation_name : path), module ? "+" : "",
             (size_t)offset);
    for (unsigned is_end = 0; is_end < 2; is_end++) {
        to = meta_put_number(to, DEFINITION_ID, id + is_end);
        to = meta_put_number(to, DEFINITION_KIND, is_end ? LITL_KIND_END : LITL_KIND_BEGIN);
        to = meta_put_text(to, DEFINITION_NAME, name);
        to = meta_put_number(to, DEFINITION_TRACER, TRACER_FUNCTIONS);
        to = meta_put_number(to, DEFINITION_OPERATION, operation);
        to = meta_put_number(to, DEFINITION_MODULE, module ? module->id : 0);
        to = meta_put_number(to, DEFINITION_OFFSET, offset);
    }
    return recorder.add_metadata(CHUNK_DEFINITIONS, payload, (size_t)(to - payload)) ? id : 0;
}

static struct known_module *find_or_add_module(const struct module *module)
{
    struct known_module *known = known_modules;

    while (known && known->module != module)
        known = known->next;
    if (!known && (known = take(sizeof *known))) {
        *known = (struct known_module){known_modules, .module = module};
        known_modules = known;
    }
    return known;
}

static struct known_function *add_function(uintptr_t address)
{
    const struct module *module = modules_find(address);
    struct known_module *known = find_or_add_module(module);
    struct known_function *function = known ? take(sizeof *function) : NULL;

    if (!function) {
        note_no_room();
        return NULL;
    }
    function->address = address;
    if (filter_passes(&known->symbols, module, address))
        function->called = define(module, address, FUNCTION_CALLED);
    function->next = *definitions_bucket(address);
    function->sibling = known->functions;
    __atomic_store_n(&known->functions, function, __ATOMIC_RELEASE);
    *definitions_bucket(address) = function;
    return function;
}

static bool is_complete(const struct known_function *function, bool is_resumed)
{
    return function && (!is_resumed || !function->called || function->resumed);
}

litl_id_t definitions_id(uintptr_t address, bool is_resumed)
{
    struct known_function *function = definitions_find(address);
    struct guard guard;

    if (!is_complete(function, is_resumed) && recorder.guard_enter(&guard)) {
        process_lock_take(&lock);
        if (!(function = definitions_find(address)))
            function = add_function(address);
        if (function && !is_complete(function, is_resumed))
            function->resumed = define(modules_find(address), address, FUNCTION_RESUMED);
        process_lock_release(&lock);
        recorder.guard_leave(&guard);
    }
    return !function ? 0 : is_resumed ? function->resumed : function->called;
}

static void forget(struct known_module *known)
{
    for (struct known_function *function = known->functions; function;
         function = function->sibling) {
        struct known_function *_Atomic *link = definitions_bucket(function->address);

        while (*link && *link != function)
            link = &(*link)->next;
        if (*link)
            *link = function->next;
    }
    symbol_table_free(&known->symbols);
}

void definitions_forget_unloaded(void)
{
    process_lock_take(&lock);
    for (struct known_module *_Atomic *link = &known_modules, *known; (known = *link);)
        if (known->module && modules_find(known->module->range.start) != known->module) {
            *link = known->next;
            forget(known);
        } else {
            link = &known->next;
        }
    process_lock_release(&lock);
}
