/* Prints a process's kept times, and how many events have each flag, singly and in batches. Fails
 * if a flag does not fit its event's time. */
#include <inttypes.h>
#include <litl_read.h>
#include <litl_reader.h>
#include <stdio.h>
#include <stdlib.h>

struct counts {
    int kept, carried, earlier;
};

static void count(struct counts *counts, const litl_event_t *event)
{
    const litl_process_info_t *process = event->thread->process;
    int is_kept = event->time >= process->kept_from && event->time < process->kept_until;

    if (is_kept != !(event->flags & (LITL_CARRIED | LITL_EARLIER)))
        exit(1);
    counts->kept += is_kept;
    counts->carried += !!(event->flags & LITL_CARRIED);
    counts->earlier += !!(event->flags & LITL_EARLIER);
}

static int count_as_litl(const char *path)
{
    litl_read_trace_t *trace = litl_read_open_trace(path);
    int events = 0;

    litl_read_init_processes(trace);
    while (litl_read_next_event(trace))
        events++;
    litl_read_finalize_trace(trace);
    return events;
}

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);
    struct counts singly = {0}, batched = {0};
    const litl_event_t *event;
    const litl_batch_t *batch;

    if (argc != 2 || !reader || litl_reader_add(reader, argv[1]))
        return 1;
    while (litl_reader_next(reader, &event) > 0)
        count(&singly, event);
    litl_reader_seek(reader, INT64_MIN);
    while (litl_reader_next_batch(reader, 100, &batch) > 0)
        for (size_t i = 0; i < batch->count; i++)
            count(&batched, litl_batch_event(batch, i));
    const litl_process_info_t *process = litl_reader_process(reader, 0);
    printf("%" PRId64 " %" PRId64 " %d, %d %d %d, %d %d %d, %d\n", process->kept_from,
           process->kept_until, process->is_attached, singly.kept, singly.carried, singly.earlier,
           batched.kept, batched.carried, batched.earlier, count_as_litl(argv[1]));
    litl_reader_free(reader);
    return 0;
}
