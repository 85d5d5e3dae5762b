/* Reads the same traces with the usual budget and with a small one, and compares every event.
 *
 * Usage: budgets BYTES FILE...
 *
 * It prints the number of events, and then which of the ways to save memory came into use. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "read/merge.h"

static struct input plain, lean;
static struct merge plain_merge, lean_merge;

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

static void seek(struct merge *merge, const struct input *input, int64_t time)
{
    merge_clear(merge);
    for (size_t i = 0; i < input->threads.count; i++)
        check(merge_add(merge, input->threads.items[i], time, false), "out of memory", 0);
}

/* Returns how many it compared, and leaves the time of the last in `*time`. */
static uint64_t compare_from(int64_t *time, uint64_t most)
{
    uint64_t count = 0;

    seek(&plain_merge, &plain, *time);
    seek(&lean_merge, &lean, *time);
    for (; count < most; count++) {
        const litl_event_t *expected = merge_next(&plain_merge), *got = merge_next(&lean_merge);

        check(expected && got ? same_event(expected, got) : expected == got, "they differ", count);
        if (!expected)
            break;
        *time = expected->time;
    }
    return count;
}

static bool made_excerpts(const struct merge *merge)
{
    return merge->own_context->excerpts.part.body.items;
}

static bool has_spilled_buffers(const struct input *input)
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
    plain_merge.wants_recorder_events = lean_merge.wants_recorder_events = true;
    check(!input_add_all(&plain, argv + 2, (size_t)argc - 2, NULL), plain.report.message, 0);
    check(!input_add_all(&lean, argv + 2, (size_t)argc - 2, NULL), lean.report.message, 0);

    uint64_t count = compare_from(&last, UINT64_MAX);
    check(!made_excerpts(&plain_merge) && !plain_merge.wide, "both are lean", count);
    check(!lean_merge.own_context->held, "chunks are still counted as held", count);
    printf("%" PRIu64 "%s%s%s\n", count, made_excerpts(&lean_merge) ? " excerpts" : "",
           lean_merge.wide ? " wide" : "", has_spilled_buffers(&lean) ? " spilled" : "");
    for (int64_t sevenths = 6, first = input_origin(&plain); sevenths > 0; sevenths--) {
        int64_t time = first + (last - first) / 7 * sevenths;

        check(compare_from(&time, 2000) > 0, "nothing follows a seek", 0);
    }
    check(plain.report.trouble == lean.report.trouble, "only one met damage", count);
    merge_free(&plain_merge);
    merge_free(&lean_merge);
    input_free(&plain);
    input_free(&lean);
    return 0;
}
