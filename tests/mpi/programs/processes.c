/* Prints what litl_reader.h tells of each process: rank, pid, host, alignment and error bound. */
#include <inttypes.h>
#include <litl_reader.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static const char *const alignments[] = {[LITL_ALIGNED_NONE] = "none",
                                             [LITL_ALIGNED_WALL] = "wall",
                                             [LITL_ALIGNED_OFFSET] = "offset",
                                             [LITL_ALIGNED_DRIFT] = "drift"};
    litl_reader_t *reader = litl_reader_new(0);
    const litl_process_info_t *process;

    for (int i = 1; i < argc; i++)
        if (litl_reader_add(reader, argv[i])) {
            fprintf(stderr, "%s\n", litl_reader_error(reader));
            return 1;
        }
    for (size_t i = 0; (process = litl_reader_process(reader, i)); i++)
        printf("%" PRId64 " %" PRId64 " %s %s %" PRId64 "\n", process->rank, process->pid,
               process->host, alignments[process->alignment], (int64_t)process->clock_error);
    litl_reader_free(reader);
    return 0;
}
