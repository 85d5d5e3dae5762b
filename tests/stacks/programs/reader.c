/* Prints the stack of a trace's block of a given size. Usage: reader TRACE SIZE [names] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "litl_reader.h"

static void print_note(void *context, litl_severity_t severity, const char *message)
{
    (void)context, (void)severity;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_frame_t *frame = NULL;
    const litl_event_t *event;
    const litl_symbol_t *symbol;

    if (argc < 3 || litl_reader_add(reader, argv[1]))
        return 1;
    litl_reader_on_message(reader, print_note, NULL);
    while (litl_reader_next(reader, &event) == 1)
        if (event->size == strtoul(argv[2], NULL, 10))
            frame = litl_reader_stack(reader, event);
    /* Frames outlast their event. */
    for (; frame && argc > 3; frame = frame->caller)
        for (size_t i = 0; (symbol = litl_reader_symbol(reader, frame, i)); i++)
            printf("%zu %s %s:%" PRIu32 "\n", i, symbol->function, symbol->file, symbol->line);
    for (; frame; frame = frame->caller)
        printf("%" PRIu64 " %" PRIx64 " %d %s\n", frame->address, frame->offset - 1, frame->is_cut,
               frame->path);
    litl_reader_free(reader);
    return 0;
}
