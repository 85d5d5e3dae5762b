/* Prints each page sample of a trace as a line of JSON. Usage: record_dump FILE [START SIZE]...
 * Each range is measured by the reader. The status is 1 after damage. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "read/align.h"
#include "read/page_samples.h"

static void put_text(const char *text)
{
    fputs(text ? "\"" : "null", stdout);
    for (const char *at = text; at && *at; at++)
        printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", (unsigned char)*at);
    fputs(text ? "\"" : "", stdout);
}

static void put_mappings(const struct page_sample *sample)
{
    const char *comma = "";

    printf(",\"mappings\":[");
    VEC_FOR_EACH (at, &sample->mappings) {
        printf("%s{\"start\":%" PRIu64 ",\"end\":%" PRIu64 ",\"kind\":%d,\"flags\":%u,"
               "\"resident\":%" PRIu64 ",\"policy\":%u,\"path\":",
               comma, at.start, at.end, at.kind, at.flags, at.resident, at.policy.mode);
        put_text(at.path);
        printf("}");
        comma = ",";
    }
}

static void put_threads(const struct page_sample *sample)
{
    const char *comma = "";

    printf("],\"threads\":[");
    VEC_FOR_EACH (at, &sample->threads) {
        printf("%s{\"tid\":%" PRIu64 ",\"stack\":[%" PRIu64 ",%" PRIu64 "],\"processor\":%d,"
               "\"cpu_time\":%" PRIu64 ",\"name\":",
               comma, at.tid, at.stack_start, at.stack_end, at.processor, at.cpu_time);
        put_text(at.name);
        comma = "";
        printf(",\"affinity\":[");
        for (size_t i = 0; i < 8 * at.affinity.size; i++)
            if (at.affinity.bits[i / 8] >> i % 8 & 1) {
                printf("%s%zu", comma, i);
                comma = ",";
            }
        printf("]}");
        comma = ",";
    }
}

static void put_range(const struct page_sample *sample, uint64_t start, uint64_t end)
{
    uint64_t by_node[PAGES_MAX_NODES] = {0};
    struct page_totals totals = {0};

    page_sample_measure(sample, start, end, &totals, by_node);
    printf("{\"resident\":%" PRIu64 ",\"huge\":%" PRIu64 ",\"nodes\":[", totals.resident,
           totals.huge);
    for (unsigned i = 0; i < sample->node_count; i++)
        printf("%s%" PRIu64, i ? "," : "", by_node[i]);
    printf("]}");
}

static void put_sample(const struct page_sample *sample, const struct process *process,
                       char **ranges)
{
    const struct page_sample_info *info = &sample->info;

    printf("{\"pid\":%" PRId64 ",\"number\":%" PRIu64 ",\"time\":%" PRId64 ",\"cause\":%d,"
           "\"flags\":%u,\"is_earlier\":%d,\"duration\":%" PRIu64 ",\"resident\":%" PRIu64
           ",\"hugetlb_bytes\":%" PRIu64 ",\"size\":%" PRIu32 ",\"runs\":%zu,\"page_size\":%" PRIu32
           ",\"policy\":%u,\"all\":",
           process->info.pid, info->number, info->time, info->cause, info->flags, info->is_earlier,
           info->duration, info->resident, info->hugetlb,
           process->page_chunks.items[info->chunk].size, sample->runs.count, process->page_size,
           sample->policy.mode);
    put_range(sample, 0, UINT64_MAX);
    put_mappings(sample);
    put_threads(sample);
    printf("],\"ranges\":[");
    for (char **at = ranges; at[0] && at[1]; at += 2) {
        uint64_t start = strtoull(at[0], NULL, 0);

        fputs(at == ranges ? "" : ",", stdout);
        put_range(sample, start, start + strtoull(at[1], NULL, 0));
    }
    printf("]}\n");
}

int main(int count, char **words)
{
    static struct trace_set set = {.report = {report_to_stderr, "record_dump"}};
    struct page_sample sample = {0};

    if (count < 2 || trace_set_add(&set, words[1])) {
        fprintf(stderr, "record_dump: %s\n", set.report.message);
        return 2;
    }
    align_input(&set);
    VEC_FOR_EACH (process, &set.processes) {
        struct page_sample_list list;

        if (page_samples_list(&list, process, &set.report))
            return 2;
        VEC_FOR_EACH (info, &list.infos)
            if (!page_sample_read(&sample, process, &info, &set.report))
                put_sample(&sample, process, words + 2);
        page_samples_free_list(&list);
    }
    page_sample_free(&sample);
    int status = set.report.trouble != 0;
    trace_set_free(&set);
    return status;
}
