/* Reads the symbols of Fortran compilers, for which there is no library. Fortran's names are in
 * lower case there, so a mark in capitals cannot be part of one. */
#include "config.h"

#include "base/demangle_fortran.h"

#include <stdio.h>

#include "base/bytes.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* Where the first and second name stand in a symbol. A suffix such as .part.0 may follow it. */
static const struct scheme {
    const char *start, *middle, *end;
    bool has_module_last;
} schemes[] = {
    {"__", "_MOD_", "", false},  /* gfortran */
    {"__", "_NMOD_", "", false}, /* IBM XL */
    {"", "_mp_", "_", false},    /* Intel */
    {"", "_MP_", "", false},     /* NAG */
    {"", "_IP_", "_", false},    /* Intel, inside another procedure */
    {"", "$", "_", true},        /* Cray */
};

/* gfortran and Intel join a module and its submodule with a dot. */
static bool is_name(const char *text, size_t size, bool may_have_dot)
{
    return size && strspn(text, may_have_dot ? NAME_LETTERS "." : NAME_LETTERS) >= size;
}

static bool read_scheme(const struct scheme *scheme, const char *symbol, char *name)
{
    const char *first = symbol + strlen(scheme->start);
    const char *middle = strncmp(symbol, scheme->start, strlen(scheme->start))
                             ? NULL
                             : strstr(first, scheme->middle);

    if (!middle || *first < 'a' || !is_name(first, (size_t)(middle - first), true))
        return false;
    const char *second = middle + strlen(scheme->middle), *suffix = second + strcspn(second, ".");
    int first_size = (int)(middle - first), size = (int)(suffix - second - strlen(scheme->end));

    /* What gfortran makes for a type has capitals: __mesh_MOD___final_mesh_Grid. */
    if (size <= 0 || strncmp(second + size, scheme->end, strlen(scheme->end)) != 0 ||
        (!*scheme->start && !is_name(second, (size_t)size, false)))
        return false;
    if (scheme->has_module_last)
        sprintf(name, "%.*s::%.*s%s", size, second, first_size, first, suffix);
    else
        sprintf(name, "%.*s::%.*s%s", first_size, first, size, second, suffix);
    return true;
}

/* LLVM's Flang: after _Q, a capital opens each module, submodule, host, procedure or variable. */
static bool read_flang(const char *symbol, char *to)
{
    const char *at = symbol + 2;
    char mark = 0;

    for (size_t size; *at && strchr("MSFPE", *at) && (size = strspn(at + 1, NAME_LETTERS));
         at += 1 + size) {
        to = mempcpy(stpcpy(to, mark ? "::" : ""), at + 1, size);
        mark = *at;
    }
    stpcpy(to, at);
    return (mark == 'P' || mark == 'E') && (!*at || *at == '.');
}

bool demangle_fortran(const char *symbol, char *name)
{
    if (!strncmp(symbol, "_Q", 2))
        return read_flang(symbol, name);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (read_scheme(&schemes[i], symbol, name))
            return true;
    return false;
}
