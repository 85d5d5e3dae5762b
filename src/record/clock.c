/* The timing methods. */
#include "config.h"

#include "record/clock.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "base/parse.h"
#include "record/sys.h"

#define NO_CLOCK (-1)

litl_timing_method_t litl_get_time = litl_get_time_monotonic_raw;

/* Tells a user's choice of monotonic_raw from the default, which only shares its scale. */
static atomic_bool chosen;
static atomic_int counter_trust; /* 0 until examined */

#define METHODS(each)                                                         \
    each(monotonic_raw, CLOCK_MONOTONIC_RAW) each(ticks, CLOCK_MONOTONIC_RAW) \
        each(monotonic, CLOCK_MONOTONIC) each(realtime, CLOCK_REALTIME)       \
            each(process_cputime, CLOCK_PROCESS_CPUTIME_ID)                   \
                each(thread_cputime, CLOCK_THREAD_CPUTIME_ID) each(none, NO_CLOCK)

#define DEFINE_METHOD(name, clock)                                       \
    litl_time_t litl_get_time_##name(void)                               \
    {                                                                    \
        return (clock) == NO_CLOCK ? 0 : (litl_time_t)clock_read(clock); \
    }
METHODS(DEFINE_METHOD)

#define LIST_METHOD(name, clock) {#name, litl_get_time_##name, clock},
static const struct method {
    const char *name;
    litl_timing_method_t function;
    clockid_t clock;
} methods[] = {METHODS(LIST_METHOD)};

static litl_timing_method_t current_function(void)
{
    return __atomic_load_n(&litl_get_time, __ATOMIC_RELAXED);
}

static const struct method *current_method(void)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (methods[i].function == current_function())
            return &methods[i];
    return NULL;
}

void clock_examine_counter(void)
{
    char sources[256];

    if (counter_trust)
        return;
    /* The kernel takes a counter off this list when it drifts or differs between cores. */
    sources[0] = ' ';
    filesystem_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                         sources + 1, sizeof sources - 1);
    bool listed = strstr(sources, " tsc ") || strstr(sources, " arch_sys_counter ");
    counter_trust = LITL_HAVE_COUNTER_ && listed ? 1 : -1;
}

bool clock_has_counter(void)
{
    return counter_trust > 0;
}

bool clock_orders_threads(void)
{
    litl_timing_method_t function = current_function();

    return function && function != litl_get_time_none &&
           function != litl_get_time_process_cputime && function != litl_get_time_thread_cputime;
}

bool clock_wants_counter(bool needs_order)
{
    litl_timing_method_t function = current_function();

    return clock_has_counter() && (function == litl_get_time_ticks ||
                                   (function == litl_get_time_monotonic_raw && !chosen) ||
                                   (needs_order && !clock_orders_threads()));
}

uint64_t clock_stamp(bool needs_order)
{
    if (needs_order && !clock_orders_threads())
        return (uint64_t)clock_now();
    int saved = errno;
    /* Where litl_time_t has 32 bits, going to the system's clock keeps all 64. */
    const struct method *method = sizeof(litl_time_t) < 8 ? current_method() : NULL;
    litl_timing_method_t function = current_function();
    uint64_t time = method && method->clock != NO_CLOCK ? (uint64_t)clock_read(method->clock)
                    : function                          ? function()
                                                        : 0;

    errno = saved;
    return time;
}

void clock_choose(litl_timing_method_t method)
{
    chosen = true;
    __atomic_store_n(&litl_get_time, method, __ATOMIC_RELAXED);
}

litl_timing_method_t clock_find_method(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (parse_is_word(name, methods[i].name))
            return methods[i].function;
    return parse_is_word(name, "best") ? litl_get_time_ticks : NULL;
}

const char *clock_name(void)
{
    const struct method *method = current_method();

    if (clock_wants_counter(false))
        return "counter";
    if (!method)
        return "custom";
    return method->function == litl_get_time_ticks ? methods[0].name : method->name;
}
