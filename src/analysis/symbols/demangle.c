/* Demangles C++, Rust, D and Ada through libiberty. */
#include "config.h"

#include "analysis/symbols/demangle.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/demangle_fortran.h"

#ifdef HAVE_LIBIBERTY

#include <setjmp.h>
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/vec.h"

#define OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)

struct name {
    VEC(char) text;
    jmp_buf stop;
};

/* Leaving by longjmp is the only way to stop the printer, which keeps its state on the stack. */
static void append(const char *piece, size_t size, void *context)
{
    struct name *name = context;

    for (size_t i = 0; i < size; i++)
        if (name->text.count == DEMANGLED_MAX || !vec_push(&name->text, piece[i]))
            longjmp(name->stop, 1);
}

typedef int printer_fn(const char *symbol, int options, demangle_callbackref append, void *context);

static bool print_into(struct name *name, printer_fn *printer, const char *symbol)
{
    if (setjmp(name->stop))
        return false;
    return printer(symbol, OPTIONS, append, name);
}

/* The printer also gives up past about 1,000 arguments in one list. Its start still names it. */
static char *print(printer_fn *printer, const char *symbol)
{
    struct name name = {0};
    bool is_whole = print_into(&name, printer, symbol);

    if ((is_whole || name.text.count > 1000) &&
        vec_reserve(&name.text, name.text.count + sizeof "...")) {
        stpcpy(name.text.items + name.text.count, is_whole ? "" : "...");
        return name.text.items;
    }
    free(name.text.items);
    return NULL;
}

static char *demangle_by_library(const char *symbol, bool is_ada)
{
    char *name = NULL;

    if (is_ada) {
        /* What it cannot read comes back in angle brackets. */
        if (*(name = ada_demangle(symbol, OPTIONS)) != '<')
            return name;
        free(name);
        return NULL;
    }
    if (!strncmp(symbol, "_D", 2))
        return dlang_demangle(symbol, OPTIONS);
#ifdef HAVE_RUST_DEMANGLE_CALLBACK
    name = print(rust_demangle_callback, symbol); /* first: its older symbols pass for C++'s */
#endif
    return name ? name : print(cplus_demangle_v3_callback, symbol);
}

#else

#include <dlfcn.h>

/* The C++ runtime knows C++ alone, up to 1,024 characters. */
static char *demangle_by_library(const char *symbol, bool is_ada)
{
    void *runtime = is_ada || strncmp(symbol, "_Z", 2) ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    char *(*function)(const char *, char *, size_t *, int *);
    int status;

    *(void **)&function = runtime ? dlsym(runtime, "__cxa_demangle") : NULL;
    return function ? function(symbol, NULL, NULL, &status) : NULL;
}

#endif

struct request {
    const char *symbol;
    bool is_ada;
};

static void *serve(void *context)
{
    const struct request *request = context;

    return demangle_by_library(request->symbol, request->is_ada);
}

/* The library's use of the stack grows with the symbol, so a long one gets a stack to match. */
static char *demangle_on_own_stack(const char *symbol, bool is_ada)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *name = NULL;
    struct request request = {symbol, is_ada};

    if (strlen(symbol) > DEMANGLED_MAX || pthread_attr_init(&attributes))
        return NULL;
    if (!pthread_attr_setstacksize(&attributes, (4 << 20) + 1024 * strlen(symbol)) &&
        !pthread_create(&thread, &attributes, serve, &request))
        pthread_join(thread, &name);
    pthread_attr_destroy(&attributes);
    return name;
}

char *demangle(const char *symbol, bool is_ada)
{
    char *name = is_ada || strlen(symbol) > DEMANGLED_MAX ? NULL : malloc(2 * strlen(symbol) + 1);

    if (name && demangle_fortran(symbol, name))
        return name;
    free(name);
    return (strlen(symbol) > 1024 ? demangle_on_own_stack : demangle_by_library)(symbol, is_ada);
}
