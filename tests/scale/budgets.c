/* Reads the same traces with the usual budget and with a small one, and compares every event.
 *
 * Usage: budgets BYTES FILE...
 *
 * It prints the number of events, and then which of the ways to save memory came into use. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "read/cursor.h"

static struct trace_set plain, lean;
static struct cursor plain_cursor, lean_cursor;

static void check(bool is_fine, const char *what, uint64_t number)
{
    if (!is_fine) {
        fprintf(stderr, "budgets: %s, at event %" PRIu64 "\n", what, number);
        exit(1);
    }
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static bool same_values(const litl_event_t *a, const litl_event_t *b)
{
    if (a->field_count != b->field_count || !a->fields != !b->fields || !a->values != !b->values)
        return false;
    for (uint32_t i = 0; a->fields && a->values && i < a->field_count; i++)
        if (!same_text(a->fields[i].name, b->fields[i].name) ||
            a->fields[i].type != b->fields[i].type ||
            (a->fields[i].type == LITL_FIELD_STRING ? !same_text(a->values[i].s, b->values[i].s)
                                                    : a->values[i].u != b->values[i].u))
            return false;
    return true;
}

static bool same_event(const litl_event_t *a, const litl_event_t *b)
{
    return a->time == b->time && a->thread->tid == b->thread->tid &&
           same_text(a->thread->process->name, b->thread->process->name) && a->kind == b->kind &&
           a->flags == b->flags && same_text(a->name, b->name) && a->code == b->code &&
           same_values(a, b) && a->data_size == b->data_size &&
           (a->data && b->data ? !memcmp(a->data, b->data, a->data_size) : a->data == b->data) &&
           a->address == b->address && a->size == b->size && a->old_address == b->old_address &&
           same_text(a->type_name, b->type_name) && a->usable_size == b->usable_size &&
           a->old_size == b->old_size && a->stack == b->stack;
}

static void seek(struct cursor *cursor, const struct trace_set *input, int64_t time)
{
    cursor_clear(cursor);
    for (size_t i = 0; i < input->threads.count; i++)
        check(cursor_add(cursor, input->threads.items[i], time, false), "out of memory", 0);
}

/* Returns how many it compared, and leaves the time of the last in `*time`. */
static uint64_t compare_from(int64_t *time, uint64_t most)
{
    uint64_t count = 0;

    seek(&plain_cursor, &plain, *time);
    seek(&lean_cursor, &lean, *time);
    for (; count < most; count++) {
        const litl_event_t *expected = cursor_next(&plain_cursor), *got = cursor_next(&lean_cursor);

        check(expected && got ? same_event(expected, got) : expected == got, "they differ", count);
        if (!expected)
            break;
        *time = expected->time;
    }
    return count;
}

static bool made_excerpts(const struct cursor *cursor)
{
    return cursor->own_context->excerpts.part.body.items;
}

static bool has_spilled_buffers(const struct trace_set *input)
{
    const struct process *process = input->processes.items[0];

    return process->recovered.count && process->recovered.items->position <= input->spill.in_file;
}

int main(int argc, char **argv)
{
    int64_t last = INT64_MIN;

    if (argc < 3)
        return 2;
    lean.budget = strtoul(argv[1], NULL, 10);
    plain_cursor.wants_recorder_events = lean_cursor.wants_recorder_events = true;
    check(!trace_set_add_all(&plain, argv + 2, (size_t)argc - 2, NULL), plain.report.message, 0);
    check(!trace_set_add_all(&lean, argv + 2, (size_t)argc - 2, NULL), lean.report.message, 0);

    uint64_t count = compare_from(&last, UINT64_MAX);
    check(!made_excerpts(&plain_cursor) && !plain_cursor.wide, "both are lean", count);
    check(!lean_cursor.own_context->held, "chunks are still counted as held", count);
    printf("%" PRIu64 "%s%s%s\n", count, made_excerpts(&lean_cursor) ? " excerpts" : "",
           lean_cursor.wide ? " wide" : "", has_spilled_buffers(&lean) ? " spilled" : "");
    /* In groups, on threads. */
    lean_cursor.jobs = 3;
    check(compare_from(&(int64_t){INT64_MIN}, UINT64_MAX) == count, "groups differ", count);
    for (int64_t sevenths = 6, first = trace_set_origin(&plain); sevenths > 0; sevenths--) {
        int64_t time = first + (last - first) / 7 * sevenths;

        lean_cursor.jobs = sevenths % 2;
        check(compare_from(&time, 2000) > 0, "nothing follows a seek", 0);
    }
    check(plain.report.trouble == lean.report.trouble, "only one met damage", count);
    cursor_free(&plain_cursor);
    cursor_free(&lean_cursor);
    trace_set_free(&plain);
    trace_set_free(&lean);
    return 0;
}
