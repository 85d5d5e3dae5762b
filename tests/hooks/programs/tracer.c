/* A tracer of atoi and realpath, to be preloaded. With LATE set, it starts at start_tracer(). */
#include <stdlib.h>

#include "preload/runtime/events.h"
#include "preload/runtime/hooks.h"

LITL_API void start_tracer(void);

static struct hook hooks[2];
static const litl_field_t result = {"result", LITL_FIELD_INT};
static struct event_type begin = {"atoi", .kind = LITL_KIND_BEGIN, .tracer = TRACER_IO},
                         end = {"atoi", &result, 1, LITL_KIND_END, .tracer = TRACER_IO},
                         instant = {"instant", .kind = LITL_KIND_EVENT, .tracer = TRACER_IO};

static int wrap_atoi(const char *text)
{
    struct stamp stamp = {0};

    event_put(&begin, (const uint64_t[]){event_site(&CALLER())}, 1);
    int number = HOOK_NEXT(hooks[0], atoi)(text);
    event_put_at(&stamp, &instant, NULL, 0);
    event_put_at(&stamp, &end, (const uint64_t[]){(uint64_t)number}, 1);
    return number;
}

static char *wrap_realpath(const char *path, char *resolved)
{
    char *volatile found = HOOK_NEXT(hooks[1], realpath)(path, resolved);

    return found;
}

static struct hook hooks[2] = {{"atoi", .wrapper = wrap_atoi},
                               {"realpath", .wrapper = wrap_realpath}};

void start_tracer(void)
{
    static struct hook_set set = {hooks, .count = COUNT_OF(hooks)};

    litl_private_add_hooks_(&set);
}

__attribute__((constructor)) static void on_load(void)
{
    if (!getenv("LATE"))
        start_tracer();
}
