/* Puts a Python frame's pieces together, and finds the site in a stack that has such frames. */
#include "read/python_sites.h"

#include <stdio.h>

#include "base/path.h"

struct site *python_piece_before(const struct site *site)
{
    struct site *before = table_get(&site->process->sites, site->link & ~SITE_IS_PIECE);

    /* A lower id rules out loops. */
    return before && before->id < site->id && before->link & SITE_IS_TEXT ? before : NULL;
}

/* Writes the pieces before a site so that they end at `end`. Gives their start, or null. */
static uint8_t *gather_text(const struct site *site, uint8_t *start, uint8_t *end)
{
    while (site->link & ~SITE_IS_PIECE) {
        if (end == start || !(site = python_piece_before(site)))
            return NULL;
        store64(end -= 8, site->piece);
    }
    return end;
}

bool python_name_site(struct process *process, struct site *site)
{
    struct trace_set *input = process->input;
    uint8_t text[2 * SITE_TEXT_MAX + 1], *end = text + sizeof text - 1;

    if (site->place)
        return true;
    *end = 0;
    const char *file = (const char *)gather_text(site, text, end);
    size_t file_size = file ? round_up(strlen(file) + 1, 8) : 0;
    if (!file || file_size >= (size_t)((const char *)end - file))
        return false;
    const char *function = file[file_size] ? file + file_size : "(unnamed)";
    struct place_item item = {trace_set_intern(input, function, strlen(function)),
                              trace_set_intern(input, file, strlen(file)), (uint32_t)site->piece};
    struct place *place = trace_set_alloc(input, sizeof *place + sizeof item);

    if (!place || !item.function || !item.file)
        return false;
    *place = (struct place){.count = 1};
    place->items[0] = item;
    site->place = place;
    input->has_python = true;
    return true;
}

static const char *past_library_folder(const char *file)
{
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                          "/lib64/python3"};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *at = strstr(file, folders[i]);

        if (at && (at = strchr(at + strlen(folders[i]) - 1, '/')))
            return at + 1;
    }
    return file;
}

size_t python_write_title(char *to, size_t room, const char *function, const char *file)
{
    return (size_t)(*file ? snprintf(to, room, "%s (%s)", function, past_library_folder(file))
                          : snprintf(to, room, "%s", function));
}

static bool has_file(const struct place *place)
{
    return place && place->count && *place->items[place->count - 1].file;
}

/* Where these have lines, they are not an extension's. */
static bool is_system_library(const struct module *module)
{
    static const char *const starts[] = {"libc.so", "libc-", "libm.so", "ld-", "libstdc++."};

    for (size_t i = 0; module && i < COUNT_OF(starts); i++)
        if (!strncmp(path_base(module->path), starts[i], strlen(starts[i])))
            return true;
    return false;
}

static bool is_source(struct site *site)
{
    if (!site || site_is_python(site))
        return site && has_file(site->place);
    const struct trace_set *input = site->process->input;
    return input->name_site && !is_system_library(site->module) &&
           has_file(input->name_site(input->namer, site));
}

void python_skip_to_source(struct stack_walk *walk)
{
    struct stack_walk ahead = *walk;

    for (size_t depth = 0; !site_is_python(ahead.site) || !has_file(ahead.site->place); depth++)
        if (depth == MAX_FRAMES || !stack_walk_step(&ahead))
            return;
    for (ahead = *walk; stack_walk_step(&ahead) && !is_source(ahead.site);)
        *walk = ahead;
}
