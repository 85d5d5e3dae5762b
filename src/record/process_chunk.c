/* Builds the chunk that tells readers which process a trace is from. */
#include "config.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/filesystem.h"
#include "base/path.h"
#include "base/rank.h"
#include "format/meta.h"
#include "format/sync.h"
#include "record/attached.h"
#include "record/clock.h"
#include "record/machine.h"
#include "record/own_limits.h"
#include "record/trace.h"

static uint8_t *put_system(uint8_t *to)
{
    struct utsname system;
    char text[sizeof system];

    if (uname(&system))
        return to;
    snprintf(text, sizeof text, "%s %s %s %s %s", system.sysname, system.nodename, system.release,
             system.version, system.machine);
    return meta_put_text(meta_put_text(to, PROCESS_HOST, system.nodename), PROCESS_SYSTEM, text);
}

static uint8_t *put_job(uint8_t *to)
{
    int64_t rank = rank_of_process(), world_size = rank < 0 ? -1 : rank_world_size();
    char job[RANK_JOB_SIZE];

    if (rank >= 0)
        to = meta_put_number(to, PROCESS_RANK, (uint64_t)rank);
    if (world_size > 0)
        to = meta_put_number(to, PROCESS_WORLD_SIZE, (uint64_t)world_size);
    rank_describe_job(job);
    return *job ? meta_put_text(to, PROCESS_JOB, job) : to;
}

/* Nodes are measured on CLOCK_MONOTONIC_RAW, which these two clocks run apart from. A process is
 * described at its start and at its end, and that gives the rate. */
static uint8_t *put_clock(uint8_t *to, const char *name)
{
    bool is_wall = !strcmp(name, "realtime");
    struct sync_point best = {.error = UINT64_MAX};
    uint8_t bytes[SYNC_PAIR_SIZE];

    to = meta_put_text(to, PROCESS_CLOCK, name);
    if (!is_wall && strcmp(name, "monotonic") != 0)
        return to;
    for (int i = 0; i < CAREFULLY; i++) {
        int64_t before = clock_now(), own = clock_read(is_wall ? CLOCK_REALTIME : CLOCK_MONOTONIC);
        int64_t half = (clock_now() - before + 1) / 2;

        if ((uint64_t)half < best.error)
            best = (struct sync_point){own, before + half, (uint64_t)half};
    }
    sync_encode_pair(bytes, is_wall ? SYNC_REALTIME : SYNC_MONOTONIC, &best);
    return meta_put_bytes(to, PROCESS_CLOCK_PAIR, bytes, sizeof bytes);
}

/* The thread that closes an attached trace opens no file: a program that has one thread may count
 * on which descriptors are free. */
static size_t read_command(struct trace *trace)
{
    static size_t attached_size;

    if (trace->preload.is_attached && trace->command[0])
        return attached_size;
    size_t size = filesystem_read_text("/proc/self/cmdline", trace->command, COMMAND_SIZE);
    if (trace->preload.is_attached)
        attached_size = size;
    return size;
}

void trace_describe(struct trace *trace)
{
    uint8_t *payload = trace->chunk + CHUNK_HEAD_SIZE, *to = put_system(payload);
    size_t command_size = read_command(trace);
    const struct machine *machine = machine_get();

    to = meta_put_number(to, PROCESS_PID, (uint64_t)getpid());
    to = own_limits_put(put_job(to));
    to = meta_put_number(to, PROCESS_HAS_ROLES, 1);
    to = meta_put_number(to, PROCESS_BOOT, counter_boot());
    if (machine) {
        to = meta_put_number(to, PROCESS_TOPOLOGY, machine->key);
        to = meta_put_number(to, PROCESS_ALLOWED, machine->allowed);
    }
    to = meta_put_text(to, PROCESS_NAME, path_base(trace->sink.file.path));
    to = meta_put_bytes(to, PROCESS_COMMAND, trace->command, command_size);
    to = meta_put_number(to, PROCESS_BUFFER_SIZE, trace->settings.buffer_size);
    to = meta_put_text(to, PROCESS_BACKING, backing_names[trace->backing]);
    to = put_clock(to, trace->is_preloaded ? trace->clock : clock_name());
    to = meta_put_number(to, PROCESS_START, (uint64_t)trace->start_time);
    to = meta_put_number(to, PROCESS_START_WALL, (uint64_t)trace->start_wall_time);
    if (trace->has_parent) {
        to = meta_put_bytes(to, PROCESS_PARENT, trace->parent, FORMAT_ID_SIZE);
        to = meta_put_number(to, PROCESS_FORK_TIME, (uint64_t)trace->fork_time);
    }
    if (trace->sink.folder[0])
        to = meta_put_text(to, PROCESS_RUN, path_base(trace->sink.folder));
    if (trace->preload.tracers)
        to = meta_put_number(to, PROCESS_TRACERS, trace->preload.tracers);
    if (trace->preload.sample_interval)
        to = meta_put_number(to, PROCESS_SAMPLE_INTERVAL, trace->preload.sample_interval);
    if (trace->preload.is_attached)
        to = meta_put_number(to, PROCESS_ATTACHED, 1);
    if (trace->preload.is_attached && attached_until)
        to = meta_put_number(to, PROCESS_KEPT_UNTIL, (uint64_t)attached_until);
    if (trace->summary)
        to = meta_put_number(to, PROCESS_SUMMARY, 1);
    if (trace->side.header)
        to = meta_put_text(to, PROCESS_SIDE_FILE, trace->side.file.path);
    to = meta_put_number(to, PROCESS_PAGE_SIZE, sys_page_size());
    to = meta_put_number(to, PROCESS_WORD_SIZE, sizeof(litl_param_t));
    to = meta_put_number(to, PROCESS_BIG_ENDIAN, HOST_IS_BIG_ENDIAN);
    chunk_wrap(trace->chunk, CHUNK_PROCESS, (size_t)(to - payload));
}
