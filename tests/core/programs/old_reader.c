/* A LiTL 0.1 program, for either set of headers, that prints a trace of old_writer's.
 * Usage: old_reader FILE events|processes|threads|headers */
#include <inttypes.h>
#include <string.h>

#include <litl_read.h>

static void print_packed(litl_read_event_t *event)
{
    uint8_t byte;
    uint64_t word;
    int negative;
    double real;

    printf("packed");
    if (!LITL_READ_PACKED(event)->size)
        return;
    litl_read_get_param_4(event, byte, word, negative, real);
    printf(" %d %" PRIx64 " %d %g", byte, word, negative, real);
}

static void print_event(litl_read_event_t *event)
{
    printf("%" PRIu64 " %" PRIx32 " ", LITL_READ_GET_TIME(event), LITL_READ_GET_CODE(event));
    if (LITL_READ_GET_TYPE(event) == LITL_TYPE_PACKED) {
        print_packed(event);
    } else if (LITL_READ_GET_TYPE(event) == LITL_TYPE_RAW) {
        printf("raw %s", (char *)LITL_READ_RAW(event)->data);
    } else {
        printf("regular");
        for (int i = 0; i < LITL_READ_REGULAR(event)->nb_params; i++)
            printf(" %" PRIx64, LITL_READ_REGULAR(event)->param[i]);
    }
    putchar('\n');
}

static void print_process(litl_read_trace_t *trace, litl_read_process_t *process)
{
    for (litl_read_event_t *event; (event = litl_read_next_process_event(trace, process));) {
        printf("%d %" PRIu64 " ", process->cur_index, LITL_READ_GET_TID(event));
        print_event(LITL_READ_GET_CUR_EVENT(process));
    }
}

static void print_threads(litl_read_trace_t *trace, litl_read_process_t *process)
{
    for (int i = 0; i < process->nb_threads; i++) {
        printf("thread %" PRIu64 "\n", process->threads[i]->thread_pair->tid);
        while (litl_read_next_thread_event(trace, process, process->threads[i]))
            print_event(LITL_READ_GET_CUR_EVENT_PER_THREAD(process, i));
    }
}

static void print_headers(litl_read_trace_t *trace, litl_read_process_t *process)
{
    const litl_general_header_t *general = litl_read_get_trace_header(trace);
    const litl_process_header_t *header = litl_read_get_process_header(process);

    printf("%s, %s, %d processes, buffer %" PRIu32 "\n", (const char *)general->litl_ver,
           (const char *)general->sysinfo, general->nb_processes, litl_read_get_buffer_size(trace));
    printf("%s, %d threads, buffer %" PRIu32 ", at %" PRIu64 "\n",
           (const char *)header->process_name, header->nb_threads, header->buffer_size,
           header->offset);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    litl_read_trace_t *trace = litl_read_open_trace(argv[1]);
    litl_read_init_processes(trace);
    for (litl_read_event_t *event;
         !strcmp(argv[2], "events") && (event = litl_read_next_event(trace));)
        print_event(event);
    for (int i = 0; i < trace->nb_processes; i++)
        if (!strcmp(argv[2], "processes"))
            print_process(trace, trace->processes[i]);
        else if (!strcmp(argv[2], "threads"))
            print_threads(trace, trace->processes[i]);
        else if (!strcmp(argv[2], "headers"))
            print_headers(trace, trace->processes[i]);
    litl_read_finalize_trace(trace);
    return 0;
}
