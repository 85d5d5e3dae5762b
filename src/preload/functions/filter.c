/* Matches a function's names as readers will show them. This may run in a signal handler or inside
 * an allocator, so it never calls malloc, and it demangles on a stack of its own. */
#include "config.h"

#include "preload/functions/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdlib.h>
#include <ucontext.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#elif defined(HAVE_LIBIBERTY)
#include <demangle.h>
#endif

#include "base/demangle_fortran.h"

/* A longer symbol is matched as it is, and a longer name by its start. */
#define MAX_SYMBOL 4096
#define MAX_NAME 65536

/* The texts of a list follow one another, each with its zero. */
static struct range includes, excludes;

static struct work {
    const char *symbol;
    bool is_included, is_excluded;
    size_t name_size;
    char bare_symbol[MAX_SYMBOL + 1], name[MAX_NAME + 1];
#ifdef __GLIBC__
    ucontext_t caller, callee;
    char stack[1024 * MAX_SYMBOL];
#endif
} * work;

static bool read_list(struct range *list, enum option_name option, bool is_given)
{
    const char *text = getenv(option_rules[option].variable);

    if (!is_given || !text)
        return true;
    char *copy = runtime_pages(strlen(text) + 1);
    if (!copy)
        return false;
    *list = (struct range){(uintptr_t)copy, strlen(text) + 1};
    for (size_t i = 0; text[i]; i++)
        if (text[i] != *PATTERN_SEPARATOR)
            copy[i] = text[i];
    return work || (work = runtime_pages(sizeof *work));
}

bool filter_start(void)
{
    return read_list(&includes, OPTION_INCLUDE, runtime.options.has_include) &&
           read_list(&excludes, OPTION_EXCLUDE, runtime.options.has_exclude);
}

static bool list_has(struct range list, const char *name)
{
    for (const char *pattern = (const char *)list.start; range_has(list, (uintptr_t)pattern);
         pattern += strlen(pattern) + 1)
        if (*pattern && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0)))
            return true;
    return false;
}

static void match(const char *name)
{
    work->is_included |= list_has(includes, name);
    work->is_excluded |= list_has(excludes, name);
}

#ifdef HAVE_LIBIBERTY

static void append(const char *piece, size_t size, void *context)
{
    (void)context;
    size = MIN(size, MAX_NAME - work->name_size);
    memcpy(work->name + work->name_size, piece, size);
    work->name[work->name_size += size] = '\0';
}

/* With its parameters, and without those and its return type. */
static bool match_demangled(const char *symbol)
{
    static const int forms[] = {DMGL_PARAMS | DMGL_ANSI, DMGL_ANSI};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        work->name_size = 0;
        if (!cplus_demangle_v3_callback(symbol, forms[i] | DMGL_NO_RECURSE_LIMIT, append, NULL))
            return false;
        match(work->name);
    }
    return true;
}

#else

static bool match_demangled(const char *symbol)
{
    static atomic_bool given;

    if (!strncmp(symbol, "_Z", 2))
        recorder.warn_once(&given, "this build matches --include and --exclude against mangled "
                                   "C++ names; install libiberty-dev and build again");
    return false;
}

#endif

static void match_symbol(void)
{
    size_t size = strcspn(work->symbol, "@");
    char *symbol = work->bare_symbol;

    if (size > MAX_SYMBOL) {
        match(work->symbol);
        return;
    }
    memcpy(symbol, work->symbol, size);
    symbol[size] = '\0';
    if (demangle_fortran(symbol, work->name)) {
        match(work->name);
    } else if (!match_demangled(symbol)) {
        /* Debug data leaves out the endings of step_ and inner.0. */
        match(symbol);
        size = strcspn(symbol, ".");
        symbol[size - (size && symbol[size - 1] == '_')] = '\0';
        match(symbol);
    }
}

static void match_on_own_stack(const char *symbol)
{
    work->symbol = symbol;
#ifdef __GLIBC__
    if (!getcontext(&work->callee)) {
        work->callee.uc_stack = (stack_t){.ss_sp = work->stack, .ss_size = sizeof work->stack};
        work->callee.uc_link = &work->caller;
        makecontext(&work->callee, match_symbol, 0);
        if (!swapcontext(&work->caller, &work->callee))
            return;
    }
#endif
    match_symbol();
}

bool filter_passes(struct symbol_table *symbols, const struct module *module, uintptr_t address)
{
    static atomic_bool given;
    size_t position = 0, count = 0;

    if (!work)
        return true;
    if (module && !symbols->is_loaded)
        symbol_table_load(symbols, module);
    /* In other locales fnmatch allocates. This one is a constant of the C library's. */
    locale_t locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    work->is_included = !includes.size;
    work->is_excluded = false;
    for (const char *symbol;
         module && (symbol = symbol_table_next(symbols, address - module->bias, &position));
         count++)
        match_on_own_stack(symbol);
    uselocale(locale);
    if (module && !count && symbols->is_stripped)
        recorder.warn_once(&given,
                           "%.400s is stripped, so some of its functions match no pattern of "
                           "--include or --exclude",
                           *(const char *)module->name ? (const char *)module->name
                                                       : program_invocation_name);
    return work->is_included && !work->is_excluded;
}
