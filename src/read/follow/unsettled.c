/* Knows which of a thread's last records its tracers may still rewrite or take back. They do so
 * only while nothing else has followed; see probe_claim_last. */
#include "config.h"

#include "format/io_events.h"
#include "format/mpi_events.h"
#include "read/follow/steps.h"

/* A run has a span for each of up to 16 sites, and then the poll that is being added to it. */
#define POLL_RECORDS_MAX ((size_t)2 * (16 + 1))

static const struct definition *definition_at(const struct process *process,
                                              const struct unpacker *window, size_t index)
{
    static const struct definition none;
    const struct shape *shape = &window->shapes.items[window->tags[index]];
    const struct definition *definition =
        shape->type == RECORD_NAMED ? table_get(&process->definitions, shape->code) : NULL;

    return definition ? definition : &none;
}

static bool has_field(const struct definition *definition, const char *name)
{
    for (uint32_t i = 0; i < definition->field_count; i++)
        if (!strcmp(definition->fields[i].name, name))
            return true;
    return false;
}

static bool is_of_poll(const struct definition *definition)
{
    unsigned operation = definition->operation;

    if (definition->tracer != TRACER_MPI)
        return false;
    if (definition->kind == LITL_KIND_END)
        return has_field(definition, mpi_field_name(MPI_FIELD_INSIDE));
    return definition->kind == LITL_KIND_BEGIN && !definition->field_count &&
           (operation == MPI_OP_TEST || operation == MPI_OP_PROBE ||
            operation == MPI_OP_MATCHED_PROBE || operation == MPI_OP_WIN_WAIT);
}

/* Only their names tell the begins of these calls from those of a stream's others. */
static bool is_of_character(const struct definition *definition)
{
    return definition->tracer == TRACER_IO && definition->operation & IO_OP_STREAM &&
           (strstr(definition->name, "getc") || strstr(definition->name, "putc"));
}

/* The latest end of each direction goes on counting. */
static size_t count_before_characters(const struct process *process, const struct unpacker *window,
                                      size_t count)
{
    bool has_direction[2] = {0};
    size_t settled = count;

    for (const struct definition *last;
         count && is_of_character(last = definition_at(process, window, --count));) {
        bool *has = &has_direction[last->operation == (IO_OP_WRITE | IO_OP_STREAM)];

        if (last->kind == LITL_KIND_END && !*has) {
            *has = true;
            settled = count;
        }
    }
    return settled;
}

size_t count_unchangeable(const struct process *process, const struct unpacker *window,
                          size_t count, int64_t young)
{
    size_t settled = count;

    while (settled && count - settled < POLL_RECORDS_MAX &&
           is_of_poll(definition_at(process, window, settled - 1)))
        settled--;
    if (settled < count)
        return settled;
    for (const struct definition *last;
         settled && sync_time(&process->line, (int64_t)window->times[settled - 1]) > young &&
         (last = definition_at(process, window, settled - 1))->tracer == TRACER_FUNCTIONS &&
         last->kind == LITL_KIND_BEGIN;)
        settled--;
    return settled < count ? settled : count_before_characters(process, window, count);
}
