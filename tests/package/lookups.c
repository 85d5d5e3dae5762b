/* Counts the definitions that the library asks for, by standing in front of its litl_define. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <litl.h>
#include <stdatomic.h>

static atomic_int count;

litl_id_t litl_define(litl_kind_t kind, const char *name, const litl_field_t *fields,
                      size_t field_count)
{
    __typeof__(litl_define) *next;

    *(void **)&next = dlsym(RTLD_NEXT, "litl_define");
    count++;
    return next(kind, name, fields, field_count);
}

int lookups(void)
{
    return count;
}
