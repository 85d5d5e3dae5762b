/* Runs each export with each of its allocations failing in turn. */
#include "config.h"

#include <dirent.h>
#include <unistd.h>

#include "litl.h"
#include "output/export/exporters.h"
#include "tests/core/support.h"
#include "tests/no_memory.h"

static bool has_told;

static void on_message(void *context, litl_severity_t severity, const char *message)
{
    (void)context, (void)severity;
    has_told |= strstr(message, "memory") != NULL;
}

static struct trace_set input = {.report.function = on_message};

/* It has spans that cross, that are too deep, that stay open and that never began. */
static void record(void)
{
    static char large[200000];

    memset(large, 'x', sizeof large - 1);
    assert_int_equal(litl_start("run.litl"), 0);
    LITL_COUNTER("level", 1);
    LITL_BEGIN("outer", LITL_INT("n", 1));
    LITL_BEGIN("inner");
    for (int i = 0; i < 600; i++)
        LITL_BEGIN("deep");
    LITL_EVENT("text", LITL_STRING("data", large));
    LITL_END("outer", LITL_INT("n", 2));
    LITL_END("inner");
    LITL_END("stray");
    LITL_COUNTER("level", 2);
    assert_int_equal(litl_stop(), 0);
    assert_int_equal(trace_set_add_all(&input, (char *[]){"run.litl"}, 1, NULL), 0);
}

static size_t count_hidden_files(void)
{
    DIR *folder = opendir(".");
    size_t count = 0;

    require(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += *entry->d_name == '.' && entry->d_name[strspn(entry->d_name, ".")];
    closedir(folder);
    return count;
}

/* A cursor that lacks memory reports damage, and a note may say so instead of its facts. */
static int export_once(void *settings)
{
    struct export export = *(struct export *)settings;

    input.report.trouble = has_told = false;
    int result = export_run(&export);
    assert_int_equal(count_hidden_files(), 0);
    assert_int_equal(!access(export.path, F_OK), !result);
    if (!result && !export.exporter->is_folder)
        assert_int_equal(unlink(export.path), 0);
    else if (!result)
        assert_int_equal(rename(export.path, mkdtemp((char[]){"done-XXXXXX"})), 0);
    return input.report.trouble || has_told ? -ENOMEM : result;
}

CASE(exports_return_a_lack_of_memory)
{
    const struct exporter *exporters[] = {&perfetto_exporter, &chrome_exporter, &paje_exporter,
                                          &ctf_exporter, &litl_exporter};

    record();
    for (size_t i = 0; i < 2 * COUNT_OF(exporters); i++) {
        const struct process *process = input.processes.items[0];
        struct filter filter = {.from = {i % 2, true, (uint64_t)process->latest}};
        struct export export = {exporters[i / 2], &input, &filter, .path = "out"};

        assert_int_equal(export_once(&export), 0);
        assert_in_range(each_allocation_fails(export_once, &export), 5, SIZE_MAX);
    }
    trace_set_free(&input);
}

int main(void)
{
    const struct CMUnitTest cases[] = {IN_FOLDER(exports_return_a_lack_of_memory)};

    return RUN_CASES(cases);
}
