/* Prints each of a trace's large blocks on a line, with its stack. Tabs part the fields. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <litl_reader.h>

int main(int argc, char **argv)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_event_t *event;
    int result;

    if (argc != 2 || litl_reader_add(reader, argv[1]))
        return 1;
    while ((result = litl_reader_next(reader, &event)) > 0) {
        if (event->kind != LITL_KIND_ALLOC || event->size < 2999000 ||
            strcmp(event->name, "malloc") != 0)
            continue;
        printf("%" PRId64 "\t%" PRIu64, event->thread->process->pid, event->size);
        for (const litl_frame_t *at = litl_reader_stack(reader, event); at; at = at->caller) {
            const litl_symbol_t *symbol = litl_reader_symbol(reader, at, 0);

            printf("\t%s\t%s\t%s\t%" PRIu32 "%s", at->address ? at->path : "python",
                   symbol ? symbol->function : "", symbol ? symbol->file : "",
                   symbol ? symbol->line : 0, at->is_cut ? "\tcut" : "");
        }
        printf("\n");
    }
    return result != 0;
}
