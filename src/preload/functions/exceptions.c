/* Follows C++ exceptions. Clang calls no exit hook while one unwinds the stack.
 *
 * Calls in frames below the landing pad's are over. Those that were inlined into its frame share
 * its stack pointer, so the frame's table of handlers must tell. The format is the Itanium C++
 * ABI's language-specific data area, which the personality routine has just read. */
#include "config.h"

#include "preload/functions/calls.h"
#include "preload/functions/jumps.h"
#include "preload/unwind/dwarf_cursor.h"

#define ENCODING_OMITTED 0xff

/* The context is private to the program's unwinder, which need not be libgcc. */
enum { GET_CFA, GET_IP, GET_GR, GET_START, GET_DATA, GETTER_COUNT };
static void *getters[GETTER_COUNT];
static atomic_bool has_getters;

#define GET(getter, function) ((__typeof__(function) *)getters[getter])

void exceptions_find_unwinder(const struct located *module)
{
    static const char names[GETTER_COUNT][32] = {"_Unwind_GetCFA", "_Unwind_GetIP", "_Unwind_GetGR",
                                                 "_Unwind_GetRegionStart",
                                                 "_Unwind_GetLanguageSpecificData"};
    bool has_all = true;

    for (size_t i = 0; i < GETTER_COUNT; i++) {
        void *found = lookup_first(names[i]);

        if (found || (found = lookup_local(&module->dynamic, names[i])))
            __atomic_store_n(&getters[i], found, __ATOMIC_RELAXED);
        has_all &= getters[i] != NULL;
    }
    has_getters = has_all;
}

struct handlers {
    uintptr_t start; /* of the function */
    unsigned type_encoding, site_encoding;
    const uint8_t *types_end;
    struct dwarf_cursor sites; /* the actions follow them */
};

static struct dwarf_cursor cursor_at(const uint8_t *bytes)
{
    return (struct dwarf_cursor){bytes, bytes + (1 << 24), false};
}

static struct handlers read_handlers(const uint8_t *data, uintptr_t start)
{
    struct dwarf_cursor cursor = cursor_at(data);
    struct handlers handlers = {.start = start};
    unsigned pad_encoding = dwarf_byte(&cursor);

    if (pad_encoding != ENCODING_OMITTED)
        dwarf_pointer(&cursor, pad_encoding);
    if ((handlers.type_encoding = dwarf_byte(&cursor)) != ENCODING_OMITTED) {
        uint64_t distance = dwarf_leb(&cursor, false);

        handlers.types_end = cursor.at + distance;
    }
    handlers.site_encoding = dwarf_byte(&cursor);
    handlers.sites = dwarf_block(&cursor);
    return handlers;
}

/* What would happen to an exception from one call. */
struct landing {
    uintptr_t pad;
    int count, rank; /* of its handlers, and of the chosen one from 1; 0 if it lacks that */
    bool has_cleanup;
};

static struct landing find_landing(const struct handlers *handlers, uintptr_t return_address,
                                   int64_t handler)
{
    struct dwarf_cursor sites = handlers->sites;
    struct landing landing = {0};
    uint64_t action = 0;

    while (sites.at < sites.end && !landing.pad) {
        struct range calls_in;

        calls_in.start = handlers->start + dwarf_pointer(&sites, handlers->site_encoding);
        calls_in.size = dwarf_pointer(&sites, handlers->site_encoding);
        uintptr_t pad = dwarf_pointer(&sites, handlers->site_encoding);
        action = dwarf_leb(&sites, false);
        if (range_has(calls_in, return_address - 1))
            landing.pad = pad;
    }
    for (const uint8_t *at = landing.pad && action ? sites.end + action - 1 : NULL; at;) {
        struct dwarf_cursor cursor = cursor_at(at);
        int64_t number = (int64_t)dwarf_leb(&cursor, true);

        landing.count += number != 0;
        if (number == handler && !landing.rank)
            landing.rank = landing.count;
        landing.has_cleanup |= !number;
        at = cursor.at;
        int64_t distance = (int64_t)dwarf_leb(&cursor, true);
        at = distance ? at + distance : NULL;
    }
    return landing;
}

static bool catches_all(const struct handlers *handlers, int64_t handler)
{
    unsigned size = dwarf_pointer_size(handlers->type_encoding);

    if (!handlers->types_end || !size)
        return false;
    struct dwarf_cursor cursor = cursor_at(handlers->types_end - handler * size);
    return !dwarf_fixed(&cursor, size, false);
}

/* Compilers take a hook for a call that may throw. So an inlined function is left if the handler
 * also covers its call of the hook, unless it has its own for that type. Clang then drops the outer
 * one from the list, which shows only in a pad that differs for no other reason. */
static bool is_left(const struct handlers *handlers, const struct call *call, uintptr_t thrown_at,
                    int64_t handler)
{
    struct landing entry = find_landing(handlers, call->pc, handler);

    if (!entry.rank)
        return false;
    struct landing thrown = find_landing(handlers, thrown_at, handler);
    int own_count = thrown.count - entry.count;
    if (own_count > 0)
        return thrown.rank > own_count;
    return entry.pad == thrown.pad || thrown.has_cleanup || catches_all(handlers, handler);
}

uintptr_t exceptions_pc(struct _Unwind_Context *context)
{
    return has_getters && calls_innermost() ? GET(GET_IP, _Unwind_GetIP)(context) : 0;
}

void exceptions_before_landing(struct _Unwind_Context *context, uintptr_t pc)
{
    struct call *call;

    if (!pc || !calls_are_followed())
        return;
    /* That of the frame below, and so this one's stack pointer. */
    jumps_leave_frames_below(CALLER_FRAME(), GET(GET_CFA, _Unwind_GetCFA)(context));

    int handler = (int)GET(GET_GR, _Unwind_GetGR)(context, __builtin_eh_return_data_regno(1));
    const uint8_t *data = (const uint8_t *)GET(GET_DATA, _Unwind_GetLanguageSpecificData)(context);
    if (handler <= 0 || !data)
        return;
    const struct handlers handlers =
        read_handlers(data, GET(GET_START, _Unwind_GetRegionStart)(context));
    /* This stops at the frame's own function, whose hook no handler covers. */
    while ((call = calls_innermost()) && is_left(&handlers, call, pc, handler))
        calls_pop();
}
