/* The lists of variables that locations have, such as "a, grid%u". */
#include "config.h"

#include "analysis/sites/calls.h"

#define SEPARATOR ", "
#define SHOWN_BYTES 60

/* Gives the size of the first name, and moves the list past it. */
static size_t take_name(const char **list)
{
    const char *start = *list, *end = strstr(start, SEPARATOR);
    size_t size = end ? (size_t)(end - start) : strlen(start);

    *list += size + (end ? strlen(SEPARATOR) : 0);
    return size;
}

static bool has_name(const char *list, const char *name, size_t size)
{
    for (const char *each = list; *each; each = list)
        if (take_name(&list) == size && !memcmp(each, name, size))
            return true;
    return false;
}

struct location *calls_join(struct calls *calls, struct location *one, struct location *other)
{
    /* Some of the line's bytes have no name, so no list would be whole. */
    if (!one->variable || !other->variable)
        return one->whole_line;
    struct location wanted = *one;
    const char *rest = other->variable;
    char *names = malloc(strlen(one->variable) + strlen(SEPARATOR) + strlen(rest) + 1);

    if (!calls_check(calls, names))
        return one;
    char *end = stpcpy(names, one->variable);
    for (const char *name = rest; *name; name = rest) {
        size_t size = take_name(&rest);

        if (!has_name(one->variable, name, size))
            *(end = mempcpy(stpcpy(end, SEPARATOR), name, size)) = '\0';
    }
    wanted.variable = names;
    struct location *joined = calls_intern(calls, wanted);
    free(names);
    return joined;
}

bool location_has_variable(const struct location *location, const char *name)
{
    return location->variable && has_name(location->variable, name, strlen(name));
}

void location_write_variable(struct out *out, const struct location *location)
{
    const char *list = location->variable, *rest = list;
    size_t shown = 0, left_out = 0;

    if (!list || !*list)
        return;
    for (const char *name = rest; *name; name = rest) {
        size_t end = (size_t)(name - list) + take_name(&rest);

        if (name == list || end <= SHOWN_BYTES)
            shown = end;
        else
            left_out++;
    }
    out_text(out, " (");
    out_bytes(out, list, shown);
    if (left_out)
        out_format(out, " and %zu more", left_out);
    out_char(out, ')');
}
