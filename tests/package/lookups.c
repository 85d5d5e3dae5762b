/* Counts the definitions that a program asks for. Link with -Wl,--wrap=litl_define. */
#include <litl.h>
#include <stdatomic.h>

__typeof__(litl_define) __real_litl_define, __wrap_litl_define; /* NOLINT: the linker's names */
static atomic_int count;

/* NOLINTNEXTLINE */
litl_id_t __wrap_litl_define(litl_kind_t kind, const char *name, const litl_field_t *fields,
                             size_t field_count)
{
    count++;
    return __real_litl_define(kind, name, fields, field_count);
}

int lookups(void)
{
    return count;
}
