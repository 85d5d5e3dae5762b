/* litl_merge_mpi: joins traces into one archive, with many ranks sharing the work. */
#include "config.h"

#include <stdlib.h>

#include "base/out.h"
#include "base/rank.h"
#include "format/outfile.h"
#include "preload/mpi/gather.h"
#include "read/paths.h"
#include "utils/common/cli.h"
#include "utils/common/singletons.h"

static const struct command command = {
    "litl_merge_mpi",
    "Usage: mpirun litl_merge_mpi -o OUT IN...\n"
    "Join traces as litl_merge does, in parallel, through MPI-IO. Each IN is a file,\n"
    "a folder of traces, or @LIST. Every rank must reach OUT and the inputs.\n\n"
    "  -o, --output=OUT     the archive to write\n",
    ":o:", (const struct option[]){{"output", required_argument, NULL, 'o'}, CLI_COMMON_OPTIONS}};

/* Gives the paths end to end, each with its zero. */
static int list_inputs(struct out *list, char *const *arguments, size_t count, const char *output,
                       struct report *report)
{
    struct paths paths = {0};
    int result = out_init(list, -1) ? paths_expand(&paths, arguments, count, report)
                                    : report_no_memory(report);

    if (!result)
        result = outfile_check_inputs(output, paths.names.items, paths.names.count, report);
    for (size_t i = 0; !result && i < paths.names.count; i++)
        out_bytes(list, paths.names.items[i], strlen(paths.names.items[i]) + 1);
    paths_free(&paths);
    return !result && list->error ? report_no_memory(report) : result;
}

/* Each rank takes a stretch of the list, so the archive keeps its order. */
static int open_share(struct trace_set *input, const char *list, uint64_t list_size, int rank,
                      int size)
{
    uint64_t count = 0, number = 0;
    int result = 0;

    for (uint64_t at = 0; at < list_size; at++)
        count += !list[at];
    for (const char *path = list; !result && number < count; path += strlen(path) + 1, number++)
        if (number * (uint64_t)size / count == (uint64_t)rank)
            result = trace_set_add(input, path);
    return result;
}

static int merge(struct trace_set *input, char *const *arguments, size_t count, const char *output)
{
    struct report *report = &input->report;
    struct out list = {0};
    char *shared = NULL;
    uint64_t shared_size;
    int rank, size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank)
        report->progress = NULL;
    int result = gather_agree(
        MPI_COMM_WORLD, rank ? 0 : list_inputs(&list, arguments, count, output, report), report);
    if (!result)
        result =
            gather_share(MPI_COMM_WORLD, list.start, (uintptr_t)list.at - (uintptr_t)list.start,
                         &shared, &shared_size, report);
    if (!result)
        result = gather_agree(MPI_COMM_WORLD, open_share(input, shared, shared_size, rank, size),
                              report);
    out_free(&list);
    free(shared);
    return result ? result : gather_archive(MPI_COMM_WORLD, input, output);
}

static const char *read_options(int argc, char **argv)
{
    const char *output = NULL;

    while (cli_next_option(&command, argc, argv) != -1)
        output = optarg;
    if (!output || !*output)
        cli_usage_error(&command, "name the archive with -o");
    if (optind == argc)
        cli_usage_error(&command, "name the traces to merge");
    return output;
}

static int has_work;

/* For when the options end rank 0. Its status alone is the job's: a launcher that saw another rank
 * fail first might drop the message. */
static void end_other_ranks(void)
{
    if (has_work)
        return;
    MPI_Bcast(&has_work, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}

/* Only rank 0 reads the options, so that help and mistakes show once. */
static const char *start_job(int argc, char **argv)
{
    const char *output = "";
    int rank;

    /* Help needs no working MPI when there is no job. */
    if (rank_world_size() < 2)
        output = read_options(argc, argv);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    singletons_keep_one();
    if (!rank && !*output) {
        atexit(end_other_ranks);
        output = read_options(argc, argv);
    }
    has_work = !rank;
    MPI_Bcast(&has_work, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return output;
}

int main(int argc, char **argv)
{
    static struct trace_set input = {.expects_all_ranks = true};
    const char *output = start_job(argc, argv);
    int status = 0;

    if (has_work) {
        cli_start(&command, &input);
        status = cli_finish(&command, &input,
                            merge(&input, argv + optind, (size_t)(argc - optind), output));
    }
    MPI_Finalize();
    return status;
}
