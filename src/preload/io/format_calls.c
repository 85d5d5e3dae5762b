/* The wrappers of the printf and scanf families. */
#include "config.h"

#include "preload/io/descriptor_calls.h"
#include "preload/io/streams.h"
#include "preload/io/variadic.h"

static struct located c_library;
static struct range replaceable; /* the C library, unless a stack may be taken inside its calls */

/* What takes a va_list in place of `symbol`, for when that is the C library's own. */
static void *find_in_c_library(const char *name)
{
    const ElfW(Sym) *symbol = dynamic_find(&c_library.dynamic, name, false);

    return symbol ? (void *)(c_library.dynamic.bias + symbol->st_value) : NULL;
}

static void begin(struct io_span *span, FILE *stream)
{
    stream_begin(span, stream, LOCKED, IO_UNKNOWN);
}

static void end_print(struct io_span *span, int result)
{
    stream_end(span, result < 0 ? IO_UNKNOWN : result, result >= 0, result < 0);
}

static void end_scan(struct io_span *span, int result)
{
    stream_end(span, IO_UNKNOWN, false, result == EOF);
}

#define UNWRAP(...) __VA_ARGS__

/* The variadic function and its twin that takes a list. The twin is the quicker to call on, so it
 * stands in where neither another tool nor a recorded stack could tell. */
#define DEFINE(id, symbol, list_symbol, call, kind, parameters, arguments, words, before, after) \
    IO_DEFINE(wrap_v##id, list_symbol, "v" call, kind, int, (UNWRAP parameters, va_list list),   \
              (UNWRAP arguments, list), before, after)                                           \
    static struct hook *wrap_##id##_hook;                                                        \
    static __typeof__(wrap_v##id) *own_v##id, *first_v##id;                                      \
    static int wrap_##id(UNWRAP parameters, ...)                                                 \
    {                                                                                            \
        IO_SPAN(span, call, kind);                                                               \
        void *next = HOOK_NEXT(*wrap_##id##_hook, char);                                         \
        const uintptr_t named[] = {UNWRAP words};                                                \
        va_list list;                                                                            \
        int result;                                                                              \
                                                                                                 \
        va_start(list, format);                                                                  \
        before;                                                                                  \
        if (likely(range_has(replaceable, (uintptr_t)next)))                                     \
            result = own_v##id(UNWRAP arguments, list);                                          \
        else if (!variadic_call(next, named, COUNT_OF(named), format, list, &result))            \
            result = (range_has(c_library.range, (uintptr_t)next) ? own_v##id : first_v##id)(    \
                UNWRAP arguments, list);                                                         \
        after;                                                                                   \
        va_end(list);                                                                            \
        return result;                                                                           \
    }

#define ADD(id, symbol, list_symbol, ...)                          \
    if ((*(void **)&own_v##id = find_in_c_library(list_symbol))) { \
        *(void **)&first_v##id = lookup_first(list_symbol);        \
        IO_ADD(wrap_##id, symbol)                                  \
        IO_ADD(wrap_v##id, list_symbol)                            \
    }

#define WORD(argument) ((uintptr_t)(argument))

/* clang-format off */
#define PRINT(each, call, parameters, arguments, words, kind, before, after) \
    each(call, #call, "v" #call, #call, kind, (UNWRAP parameters const char *format), \
         (UNWRAP arguments format), (UNWRAP words WORD(format)), before, after) \
    each(call##_chk, "__" #call "_chk", "__v" #call "_chk", #call, kind, \
         (UNWRAP parameters int level, const char *format), (UNWRAP arguments level, format), \
         (UNWRAP words WORD(level), WORD(format)), before, after)
#define SCAN(each, prefix) \
    each(prefix##fscanf, #prefix "fscanf", #prefix "vfscanf", "fscanf", IO_OP_READ | IO_OP_STREAM, \
         (FILE *stream, const char *format), (stream, format), (WORD(stream), WORD(format)), \
         begin(&span, stream), end_scan(&span, result)) \
    each(prefix##scanf, #prefix "scanf", #prefix "vscanf", "scanf", IO_OP_READ | IO_OP_STREAM, \
         (const char *format), (format), (WORD(format)), begin(&span, stdin), \
         end_scan(&span, result))

#define CALLS(each) \
    PRINT(each, printf, (), (), (), IO_OP_WRITE | IO_OP_STREAM, begin(&span, stdout), \
          end_print(&span, result)) \
    PRINT(each, fprintf, (FILE *stream, ), (stream, ), (WORD(stream), ), IO_OP_WRITE | IO_OP_STREAM, \
          begin(&span, stream), end_print(&span, result)) \
    PRINT(each, dprintf, (int fd, ), (fd, ), (WORD(fd), ), IO_OP_WRITE, \
          transfer_begin(&span, fd, IO_UNKNOWN), transfer_end(&span, result)) \
    SCAN(each, ) \
    SCAN(each, __isoc99_) \
    SCAN(each, __isoc23_)
/* clang-format on */

CALLS(DEFINE)

void io_hook_formats(void)
{
    c_library = lookup_address((uintptr_t)lookup_next("__fsetlocking"));
    if (!(runtime.options.tracers & (1 << TRACER_MALLOC | 1 << TRACER_CPU)) &&
        !runtime.options.call_sites && !runtime.options.event_stacks)
        replaceable = c_library.range;
    if (c_library.range.size) {
        CALLS(ADD)
    }
}
