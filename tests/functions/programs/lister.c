/* Prints the name of each span of a trace, through litl_reader.h. */
#include <litl_reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);

    if (argc != 2 || !reader || litl_reader_add(reader, argv[1]))
        return 1;
    for (const litl_event_t *event; litl_reader_next(reader, &event) > 0;)
        if (event->kind == LITL_KIND_BEGIN)
            puts(event->name);
    litl_reader_free(reader);
    return 0;
}
