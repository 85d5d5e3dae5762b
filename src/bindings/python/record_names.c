/* Keeps each thread's table of the names of its open spans. */
#include "config.h"

#include "bindings/python/record_names.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

__thread struct span_names span_names LITL_TLS_MODEL_;

static pthread_key_t table_key;
static atomic_uintptr_t thread_count;

static void forget(void *table)
{
    free(table);
    span_names = (struct span_names){0};
}

/* The child's trace lacks the beginnings of the spans that are open. */
static void after_fork(void)
{
    if (span_names.size)
        memset(span_names.by_id, 0, span_names.size * sizeof *span_names.by_id);
    span_names.thread = ++thread_count;
}

int span_names_set_up(void)
{
    static bool is_set_up;
    int error = 0;

    if (!is_set_up && !(error = pthread_key_create(&table_key, forget)))
        is_set_up = !(error = pthread_atfork(NULL, NULL, after_fork));
    return error;
}

bool span_names_grow(litl_id_t id)
{
    size_t size = 2 * (size_t)id;
    struct span_name *table = realloc(span_names.by_id, size * sizeof *table);

    if (!table)
        return false;
    memset(table + span_names.size, 0, (size - span_names.size) * sizeof *table);
    span_names.by_id = table;
    span_names.size = size;
    if (!span_names.thread)
        span_names.thread = ++thread_count;
    pthread_setspecific(table_key, table);
    return true;
}

uint32_t span_name_take_number(struct span_name *plain)
{
    if (!plain->first_free)
        return ++plain->extra_count + 1;
    const struct span_name *numbered = &span_names.by_id[plain->first_free];
    plain->first_free = numbered->next_free;
    return numbered->number;
}

void span_name_free_number(litl_id_t plain, litl_id_t numbered, uint32_t number)
{
    struct span_name *names = span_names.by_id;

    names[numbered].number = number;
    names[numbered].next_free = names[plain].first_free;
    names[plain].first_free = numbered;
}
