/* Finds the waits, the path and the matrix of some traces on several numbers of threads, in rounds
 * of a few events, and exits with 2 unless all results are the same. Prints the figures that must
 * not depend on the rounds either. Usage: any_jobs EVENTS_OF_A_ROUND TRACE... */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/waits/matrix.h"
#include "analysis/waits/waits.h"

#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static struct trace_set input;
static const struct filter filter;

static void hear(void *out, litl_severity_t severity, const char *message)
{
    PRINT("%d %s\n", (int)severity, message);
}

static void put_notes(FILE *out, const struct notes *notes, unsigned gaps)
{
    PRINT("%u\n", gaps);
    VEC_FOR_EACH (note, &notes->list)
        PRINT("%s\n", note);
}

static void put_stretch(FILE *out, struct stretch stretch)
{
    PRINT("%p %" PRId64 " %" PRId64 " %" PRIu64 "\n", (const void *)stretch.thread, stretch.start,
          stretch.end, stretch.ns);
}

static void put_waits(FILE *out, bool wants_path)
{
    struct waits waits = {0};

    if (waits_find(&waits, &input, &filter, wants_path))
        exit(1);
    VEC_FOR_EACH (row, &waits.list)
        PRINT("%d %p %p %s %u %" PRIu64 " %" PRIu64 " %" PRId64 "\n", (int)row.kind,
              (const void *)row.thread, (const void *)row.cause, row.call, (unsigned)row.stack,
              row.ns, row.count, row.longest_start);
    VEC_FOR_EACH (cause, &waits.causes) {
        PRINT("%p %" PRIu64 "\n", (const void *)cause.thread, cause.ns);
        VEC_FOR_EACH (stretch, &cause.stretches)
            put_stretch(out, stretch);
    }
    VEC_FOR_EACH (stretch, &waits.path)
        put_stretch(out, stretch);
    PRINT("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", waits.efficiency.ideal_ns, waits.thread_ns,
          waits.efficiency.parallel);
    put_notes(out, &waits.notes, waits.gaps);
    if (input.jobs == 1 && wants_path)
        printf("%" PRIu64 "\n", waits.path_ns);
    else if (input.jobs == 1)
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", waits.ns,
               waits.causes.count ? waits.causes.items->ns : 0, waits.efficiency.ideal_ns);
    waits_free(&waits);
}

static void put_matrix(FILE *out)
{
    struct matrix matrix = {0};

    if (matrix_find(&matrix, &input, &filter))
        exit(1);
    VEC_FOR_EACH (pair, &matrix.pairs)
        PRINT("%d %d %" PRIu64 " %" PRIu64 "\n", (int)pair.from, (int)pair.to,
              pair.traffic.messages, pair.traffic.bytes);
    VEC_FOR_EACH (row, &matrix.unreceived)
        PRINT("%d %p %s %" PRId64 " %" PRIu64 "\n", (int)row.pair.to, (const void *)row.thread,
              row.call, row.tag, row.pair.traffic.messages);
    put_notes(out, &matrix.notes, matrix.gaps);
    matrix_free(&matrix);
}

static char *analyse(unsigned jobs)
{
    int trouble = input.report.trouble;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        exit(1);
    input.jobs = jobs;
    input.report.function = hear;
    input.report.context = out;
    put_waits(out, false);
    input.report.trouble = trouble;
    put_waits(out, true);
    input.report.trouble = trouble;
    put_matrix(out);
    input.report.trouble = trouble;
    if (fclose(out))
        exit(1);
    return text;
}

int main(int argc, char **argv)
{
    int status = 0;

    if (argc < 3 || trace_set_add_all(&input, argv + 2, (size_t)argc - 2, NULL))
        return 1;
    input.budget = 3072 * strtoul(argv[1], NULL, 10);
    free(analyse(0)); /* some notes are given only once */
    char *wanted = analyse(1);
    for (unsigned jobs = 2; !status && jobs <= MIN(input.processes.count, 5); jobs = 2 * jobs - 1) {
        char *got = analyse(jobs);

        if ((status = strcmp(got, wanted) != 0 ? 2 : 0))
            (void)fprintf(stderr, "on one thread:\n%s\non %u:\n%s", wanted, jobs, got);
        free(got);
    }
    free(wanted);
    trace_set_free(&input);
    return status;
}
