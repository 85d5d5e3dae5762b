/* Keeps the begins and counter values that reach into a window. */
#include "config.h"

#include "output/export/window.h"

#include "analysis/spans/spans.h"

struct early_spans {
    struct spans spans;
    VEC(struct kept_event *) begins; /* by slot */
};

/* Null when out of memory. */
static struct kept_event *new_kept(struct window *window)
{
    struct kept_event *kept = calloc(1, sizeof *kept);

    if (kept && vec_push(&window->kept, kept))
        return kept;
    free(kept);
    return NULL;
}

/* This and the next two give false when out of memory. */
static bool keep(struct window *window, struct kept_event *kept, const litl_event_t *event)
{
    size_t values_size = event->field_count * sizeof *event->values;
    size_t size = values_size + event->data_size;

    for (uint32_t i = 0; i < event->field_count; i++)
        size += event->fields[i].type == LITL_FIELD_STRING ? strlen(event->values[i].s) + 1 : 0;
    if (!vec_reserve(&kept->bytes, MAX(size, 1)))
        return false;
    litl_value_t *values = (litl_value_t *)kept->bytes.items;
    char *to = (char *)kept->bytes.items + values_size;
    for (uint32_t i = 0; i < event->field_count; i++) {
        values[i] = event->values[i];
        if (event->fields[i].type == LITL_FIELD_STRING) {
            values[i].s = to;
            to = stpcpy(to, event->values[i].s) + 1;
        }
    }
    kept->event = *event;
    kept->event.values = values;
    kept->event.data = event->data_size ? memcpy(to, event->data, event->data_size) : NULL;
    kept->order = window->taken++;
    kept->is_current = true;
    return true;
}

static bool take_counter(struct window *window, const litl_event_t *event, const struct label *name)
{
    const void *owner =
        window->has_thread_counters ? (const void *)event->thread : event->thread->process;
    uint64_t key = (uintptr_t)owner + name->id * 0x9e3779b97f4a7c15u;
    struct kept_event *kept = table_get(&window->counters, key);

    return (kept || ((kept = new_kept(window)) && table_put(&window->counters, key, kept))) &&
           keep(window, kept, event);
}

static bool take_span(struct window *window, const litl_event_t *event, const struct label *name)
{
    struct early_spans *own = table_get(&window->threads, (uintptr_t)event->thread);
    const struct open_span *span;

    if (!own && !(own = table_add(&window->threads, (uintptr_t)event->thread, sizeof *own)))
        return false;
    if (event->kind == LITL_KIND_END) {
        if (!spans_end(&own->spans, name, &span))
            return false;
        if (span)
            own->begins.items[spans_slot(&own->spans, span)]->is_current = false;
        return true;
    }
    if (!(span = spans_begin(&own->spans, name)))
        return false;
    size_t slot = spans_slot(&own->spans, span);
    struct kept_event *kept = slot < own->begins.count ? own->begins.items[slot] : new_kept(window);
    return kept && (slot < own->begins.count || vec_push(&own->begins, kept)) &&
           keep(window, kept, event);
}

void window_take(struct window *window, const litl_event_t *event)
{
    struct item item;

    if (event->kind < LITL_KIND_BEGIN || event->kind > LITL_KIND_COUNTER ||
        window->items->out->error)
        return;
    items_make(window->items, event, &item);
    out_check(window->items->out, event->kind == LITL_KIND_COUNTER
                                      ? take_counter(window, event, item.class->name)
                                      : take_span(window, event, item.class->name));
}

static void free_spans(void *value)
{
    struct early_spans *own = value;

    spans_free(&own->spans);
    free(own->begins.items);
    free(own);
}

static void free_kept(struct kept_event *kept)
{
    free(kept->bytes.items);
    free(kept);
}

static int compare_orders(const void *a, const void *b)
{
    return COMPARE((*(struct kept_event *const *)a)->order,
                   (*(struct kept_event *const *)b)->order);
}

void window_start(struct window *window, int64_t time)
{
    size_t count = 0;

    table_free(&window->threads, free_spans);
    table_free(&window->counters, NULL);
    VEC_FOR_EACH (kept, &window->kept) {
        const struct thread *thread = (const struct thread *)kept->event.thread;

        kept->event.time = time;
        if (kept->is_current && trace_set_end_time(thread->process) >= time)
            window->kept.items[count++] = kept;
        else
            free_kept(kept);
    }
    window->kept.count = count;
    vec_sort(&window->kept, compare_orders);
}

void window_clear(struct window *window)
{
    table_free(&window->threads, free_spans);
    table_free(&window->counters, NULL);
    for (size_t i = 0; i < window->kept.count; i++)
        free_kept(window->kept.items[i]);
    free(window->kept.items);
    memset(&window->kept, 0, sizeof window->kept);
}
