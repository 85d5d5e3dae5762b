/* The table of processes, which needs no events. */
#include "config.h"

#include "output/arrow/reading.h"

enum {
    PARENT = PID_COLUMN + 1,
    HOST,
    COMMAND,
    PATH,
    MODULES,
    START,
    END,
    ENDING,
    SIGNAL,
    COMPLETE,
    THREADS,
    EVENTS,
    LOST,
    PEAK_RESIDENT,
    SAMPLE_INTERVAL,
    KEPT_FROM,
    KEPT_UNTIL,
    ATTACHED,
    CLOCK_ERROR
};

static const struct column_spec columns[] = {
    [PROCESS_COLUMN] = {"process", COLUMN_INT32, true},
    [RANK_COLUMN] = {"rank", COLUMN_INT32, false},
    [PID_COLUMN] = {"pid", COLUMN_INT64, false},
    [PARENT] = {"forked_from", COLUMN_INT32, false},
    [HOST] = {"host", COLUMN_TEXT, false},
    [COMMAND] = {"command", COLUMN_TEXT, false},
    [PATH] = {"trace", COLUMN_TEXT, false},
    [MODULES] = {"modules", COLUMN_TEXT, false},
    [START] = {"start_ns", COLUMN_INT64, false},
    [END] = {"end_ns", COLUMN_INT64, false},
    [ENDING] = {"ending", COLUMN_TEXT, true},
    [SIGNAL] = {"signal", COLUMN_INT32, false},
    [COMPLETE] = {"complete", COLUMN_FLAG, true},
    [THREADS] = {"threads", COLUMN_INT64, true},
    [EVENTS] = {"events", COLUMN_INT64, false},
    [LOST] = {"lost", COLUMN_INT64, true},
    [PEAK_RESIDENT] = {"peak_resident", COLUMN_INT64, false},
    [SAMPLE_INTERVAL] = {"sample_interval", COLUMN_INT64, false},
    [KEPT_FROM] = {"kept_from_ns", COLUMN_INT64, false},
    [KEPT_UNTIL] = {"kept_until_ns", COLUMN_INT64, false},
    [ATTACHED] = {"attached", COLUMN_FLAG, true},
    [CLOCK_ERROR] = {"clock_error_ns", COLUMN_INT64, false}};

static void put_modules(struct rows *rows, unsigned tracers)
{
    char list[TRACER_ID_COUNT * 17] = "", *end = list;

    for (enum tracer_id id = TRACER_NONE + 1; id < TRACER_ID_COUNT; id++)
        if (tracers >> id & 1)
            end = stpcpy(stpcpy(end, end > list ? "," : ""), tracer_name(id));
    rows_put_known(rows, MODULES, list);
}

/* INT64_MIN and INT64_MAX stand for none. */
static void put_limit(struct table_reading *reading, size_t column, int64_t time)
{
    if (time != INT64_MIN && time != INT64_MAX)
        reading_put_time(reading, column, time);
}

static int64_t start_of(const struct process *process)
{
    if (process->has_start)
        return sync_time(&process->raw_line, process->start);
    return process->earliest == INT64_MAX ? INT64_MIN
                                          : sync_time(&process->line, process->earliest);
}

static void put_process(struct table_reading *reading, const struct process *process)
{
    static const char *const endings[] = {[LITL_ENDING_FINISHED] = "finished",
                                          [LITL_ENDING_UNFINISHED] = "unfinished",
                                          [LITL_ENDING_RUNNING] = "running"};
    const litl_process_info_t *info = &process->info;
    struct rows *rows = &reading->rows;
    int64_t start = start_of(process), end = reading_facts(reading, process)->end;

    if (start > reading->last || (end != INT64_MIN && end < reading->from))
        return;
    rows_put_index(rows, PROCESS_COLUMN, (int32_t)reading_facts(reading, process)->number);
    rows_put_index(rows, RANK_COLUMN, process_rank(process));
    if (info->pid >= 0)
        rows_put(rows, PID_COLUMN, info->pid);
    if (info->parent)
        rows_put_index(
            rows, PARENT,
            (int32_t)reading_facts(reading, (const struct process *)info->parent)->number);
    rows_put_known(rows, HOST, info->host);
    rows_put_known(rows, COMMAND, info->command);
    rows_put_known(rows, PATH, process->source->path);
    put_modules(rows, process->tracers);
    put_limit(reading, START, start);
    put_limit(reading, END, end);
    rows_put_known(rows, ENDING, endings[info->ending]);
    rows_put_index(rows, SIGNAL, info->signal ? info->signal : -1);
    rows_put_flag(rows, COMPLETE, !info->gaps);
    rows_put(rows, THREADS, (int64_t)process->threads.count);
    if (!process->legacy && !process->kept.is_summary)
        rows_put(rows, EVENTS, (int64_t)process->event_count);
    rows_put(rows, LOST, (int64_t)MIN(info->lost, INT64_MAX));
    rows_put_positive(rows, PEAK_RESIDENT, (int64_t)info->peak_resident);
    rows_put_positive(rows, SAMPLE_INTERVAL, (int64_t)info->sample_interval);
    put_limit(reading, KEPT_FROM, info->kept_from);
    put_limit(reading, KEPT_UNTIL, info->kept_until);
    rows_put_flag(rows, ATTACHED, info->is_attached);
    if (info->alignment >= LITL_ALIGNED_OFFSET)
        rows_put(rows, CLOCK_ERROR, (int64_t)MIN(info->clock_error, INT64_MAX));
    rows_end_row(rows);
}

static bool step(struct table_reading *reading)
{
    if (reading_next_process(reading))
        put_process(reading, reading->process);
    return reading->process;
}

const struct table_kind processes_table = {"processes",
                                           columns,
                                           COUNT_OF(columns),
                                           .takes_summaries = true,
                                           .size = sizeof(struct table_reading),
                                           .step = step};
