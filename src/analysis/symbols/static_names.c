/* Reads the name that the source gave a variable out of its symbol. */
#include "config.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "analysis/symbols/demangle.h"
#include "analysis/symbols/static_symbols.h"
#include "base/bytes.h"

#define FORTRAN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

static PRINTF_LIKE(1) char *text_of(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return size < 0 ? NULL : text;
}

/* GNU's and later Flang's, and Intel's and NVIDIA's. */
static bool is_blank_common(const char *name, size_t size)
{
    return !size || (size == strlen("__BLNK__") && !strncmp(name, "__BLNK__", size)) ||
           (size == strlen("_BLNK__") && !strncmp(name, "_BLNK__", size));
}

char *static_name_of_common(const char *name, size_t size)
{
    return is_blank_common(name, size) ? strdup("blank COMMON")
                                       : text_of("COMMON /%.*s/", (int)size, name);
}

static bool is_fortran_name(const char *name)
{
    return islower((unsigned char)*name) && !name[strspn(name, FORTRAN_LETTERS)];
}

bool static_name_is_partial(const char *symbol)
{
    return strncmp(symbol, "_Z", 2) != 0 &&
           (strchr(symbol, '.') || symbol[strlen(symbol) - 1] == '_');
}

/* Compilers and linkers add endings such as .3, .0.1, .lto_priv.0 and .llvm.123. */
static bool cut_endings(char *symbol)
{
    bool has_cut = false;

    for (char *dot; (dot = strrchr(symbol, '.')) && dot > symbol &&
                    (!dot[1 + strspn(dot + 1, "0123456789")] || !strcmp(dot, ".lto_priv") ||
                     !strcmp(dot, ".llvm"));
         has_cut = true)
        *dot = '\0';
    return has_cut;
}

/* Intel's step_$WORK and mesh_mp_step_$WORK are variables of the procedure before the dollar. */
static char *name_intel_local(char *symbol, char *dollar)
{
    *dollar = '\0';
    for (char *at = dollar + 1; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *procedure = demangle(symbol, false);
    char *name = procedure ? text_of("%s::%s", procedure, dollar + 1)
                           : text_of("%.*s::%s", (int)(dollar - symbol - 1), symbol, dollar + 1);

    free(procedure);
    return name;
}

static char *name_of(char *symbol, struct static_symbol *found, bool has_fortran)
{
    bool was_numbered = cut_endings(symbol);
    char *dollar = strchr(symbol, '$'), *dot = strchr(symbol, '.'), *name;
    size_t size = strlen(symbol);

    if (dollar && dollar > symbol + 1 && dollar[-1] == '_' && isupper((unsigned char)dollar[1]))
        return name_intel_local(symbol, dollar);
    if ((name = demangle(symbol, false)))
        return name;
    if (size && is_blank_common(symbol, size))
        return static_name_of_common(symbol, size);
    /* Flang's: a COMMON block before release 17, and a variable of the main program. */
    if (!strncmp(symbol, "_QB", 3) && (size == 3 || is_fortran_name(symbol + 3)))
        return static_name_of_common(symbol + 3, size - 3);
    if (!strncmp(symbol, "_QFE", 4) && is_fortran_name(symbol + 4))
        return strdup(symbol + 4);
    if (has_fortran && !found->is_local && !was_numbered && is_fortran_name(symbol) &&
        symbol[size - 1] == '_')
        return static_name_of_common(symbol, size - 1);
    if (dot && dot > symbol && dot[1]) /* Clang's static variable of a function */
        return text_of("%.*s::%s", (int)(dot - symbol), symbol, dot + 1);
    found->needs_file = true;
    return strdup(has_fortran && was_numbered && !strcmp(symbol, "equiv") ? "EQUIVALENCE" : symbol);
}

/* A copy relocation's symbol has its version after an @. */
bool static_name_from_symbol(struct static_symbol *symbol, bool has_fortran)
{
    char *copy = strndup(symbol->symbol, strcspn(symbol->symbol, "@"));

    symbol->name = copy ? name_of(copy, symbol, has_fortran) : NULL;
    free(copy);
    return symbol->name;
}
