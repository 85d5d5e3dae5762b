/* Prints what a trace says of its processes' ends. Usage: outcomes FILE
 *
 *     process COMMAND|SIGNAL|PEAK IN MiB|MILLISECONDS FROM START TO END, OR -1
 *     unseen CAUSE SUBJECT */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/trace_set.h"

int main(int argc, char **argv)
{
    static struct trace_set input;

    if (argc != 2 || trace_set_add(&input, argv[1])) {
        fprintf(stderr, "%s\n", input.report.message);
        return 1;
    }
    for (size_t i = 0; i < input.processes.count; i++) {
        const struct process *process = input.processes.items[i];
        const struct outcome *outcome = &process->outcome;

        printf("process %s|%" PRIu64 "|%" PRIu64 "|%" PRId64 "\n", process->info.command,
               outcome->signal, outcome->peak_resident >> 20,
               outcome->end_time ? (outcome->end_time - process->start) / 1000000 : -1);
        for (size_t j = 0; j < outcome->unseen.count; j++)
            printf("unseen %" PRIu64 " %s\n", outcome->unseen.items[j].cause,
                   outcome->unseen.items[j].subject);
        if (!(process->header.flags & HEADER_UNSEEN) != !outcome->unseen.count)
            puts("unseen 0 the header disagrees");
    }
    trace_set_free(&input);
    return 0;
}
