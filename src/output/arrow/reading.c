/* Walks the chosen processes and threads. */
#include "config.h"

#include "output/arrow/reading.h"

void reading_list_threads(struct table_reading *reading)
{
    VEC_FOR_EACH (process, &reading->processes)
        VEC_FOR_EACH (thread, &process->threads)
            dictionary_known(rows_dictionary(&reading->rows, THREAD_COLUMN), thread->info.name);
}

void reading_hold_thread(struct table_reading *reading, const struct thread *thread)
{
    const struct process *process = thread->process;
    struct rows *rows = &reading->rows;

    if (!reading->held || reading->held->process != process) {
        rows_hold(rows, PROCESS_COLUMN, reading_facts(reading, process)->number);
        rows_hold(rows, RANK_COLUMN, process_rank(process));
        rows_hold(rows, PID_COLUMN, process->info.pid);
    }
    rows_hold(rows, TID_COLUMN, (int64_t)thread->info.tid);
    rows_hold(rows, THREAD_COLUMN,
              dictionary_known(rows_dictionary(rows, THREAD_COLUMN), thread->info.name));
    reading->held = thread;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct name_list {
    VEC(const char *) names;
    struct table seen;
};

static bool list_name(struct name_list *list, const char *name)
{
    return table_get(&list->seen, (uintptr_t)name) ||
           (table_put(&list->seen, (uintptr_t)name, list) && vec_push(&list->names, name));
}

/* They are sorted, since pandas orders a column by its dictionary. */
void reading_list_names(struct table_reading *reading, size_t column, unsigned first_kind,
                        unsigned last_kind)
{
    const struct codes *codes = reading->filter.codes;
    struct name_list list = {0};

    VEC_FOR_EACH (process, &reading->processes)
        for (size_t i = 0; i < process->definitions.capacity; i++) {
            const struct definition *each = process->definitions.slots[i].value;

            if (each && each->kind >= first_kind && each->kind <= last_kind)
                reading_check(reading, list_name(&list, each->name));
        }
    for (size_t i = 0; codes && i < codes->names.capacity; i++) {
        const struct code_name *each = codes->names.slots[i].value;

        if (each && each->kind >= first_kind && each->kind <= last_kind)
            reading_check(reading, list_name(&list, each->name));
    }
    /* The reader's name for a heap or a type whose definition is lost. */
    if (last_kind > LITL_KIND_COUNTER)
        reading_check(reading, list_name(&list, "unknown"));
    vec_sort(&list.names, compare_texts);
    VEC_FOR_EACH (name, &list.names)
        dictionary_index(rows_dictionary(&reading->rows, column), name);
    free(list.names.items);
    table_free(&list.seen, NULL);
}

bool reading_next_process(struct table_reading *reading)
{
    reading->thread = NULL;
    reading->next_thread = 0;
    reading->process = reading->next_process < reading->processes.count
                           ? reading->processes.items[reading->next_process++]
                           : NULL;
    if (reading->process)
        reading->stack_base = reading_stack_base(reading, reading->process);
    return reading->process;
}

bool reading_next_thread(struct table_reading *reading)
{
    while (!reading->process || reading->next_thread == reading->process->threads.count)
        if (!reading_next_process(reading))
            return false;
    reading->thread = reading->process->threads.items[reading->next_thread++];
    return true;
}

void reading_open_thread(struct table_reading *reading, int64_t from)
{
    cursor_clear(&reading->cursor);
    reading->cursor.has_few_streams = true;
    reading_check(reading, cursor_add(&reading->cursor, reading->thread, from, false));
}

void reading_open_process(struct table_reading *reading, int64_t from)
{
    cursor_clear(&reading->cursor);
    reading->cursor.has_few_streams = reading->process->threads.count <= 8;
    VEC_FOR_EACH (thread, &reading->process->threads)
        reading_check(reading, cursor_add(&reading->cursor, thread, from, false));
}

struct time_window reading_window(const struct table_reading *reading)
{
    const litl_process_info_t *info = &reading->process->info;
    int64_t until = info->kept_until;

    return (struct time_window){
        MAX(reading->from, info->kept_from),
        MIN(reading->last, until - (until != INT64_MAX && until != INT64_MIN))};
}
