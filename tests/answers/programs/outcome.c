/* Prints what the public reader says of each process's end and gaps. */
#include <litl_reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_process_info_t *process;
    const litl_event_t *event;
    int64_t last = 0;

    if (argc != 2 || !reader || litl_reader_add(reader, argv[1]))
        return 1;
    while (litl_reader_next(reader, &event) > 0)
        last = event->time;
    for (size_t i = 0; (process = litl_reader_process(reader, i)); i++)
        printf("signal %d ends %d gaps %u %s\n", process->signal, process->end_time >= last,
               process->gaps, *process->unseen ? *process->unseen : "-");
    litl_reader_free(reader);
    return 0;
}
