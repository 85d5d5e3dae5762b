/* Prints what litl_reader.h tells of each process, as RANK:HOST:ALIGNMENT:ENDING:LOST. The ending
 * is the fatal signal's number, if that is known. */
#include <inttypes.h>
#include <litl_reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static const char *const alignments[] = {"none", "wall", "offset", "drift"};
    static const char *const endings[] = {"finished", "unfinished", "running"};
    litl_reader_t *reader = litl_reader_new(0);
    const litl_process_info_t *process;

    for (int i = 1; i < argc; i++)
        if (litl_reader_add(reader, argv[i])) {
            fprintf(stderr, "%s\n", litl_reader_error(reader));
            return 1;
        }
    for (size_t i = 0; (process = litl_reader_process(reader, i)); i++) {
        printf("%" PRId64 ":%s:%s:", process->rank, process->host, alignments[process->alignment]);
        if (process->signal)
            printf("%d", process->signal);
        else
            fputs(endings[process->ending], stdout);
        printf(":%" PRIu64 "\n", process->lost);
    }
    litl_reader_free(reader);
    return 0;
}
