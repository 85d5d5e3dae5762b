/* Writes the trace of a command that ran without the recorder: its description, and no events. */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/counter.h"
#include "base/out.h"
#include "base/path.h"
#include "base/rank.h"
#include "format/writer.h"
#include "record/sys.h"
#include "utils/litl_record/launch.h"

static int write_at(void *context, uint64_t offset, const void *data, size_t size)
{
    int fd = *(int *)context;

    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : write_fully(fd, data, size);
}

static uint8_t *describe(uint8_t *to, const struct launch *launch)
{
    int64_t rank = rank_of_process(), since = clock_now() - launch->start_time;
    struct utsname system;
    char job[RANK_JOB_SIZE];

    to = meta_put_number(to, PROCESS_PID, (uint64_t)launch->pid);
    if (rank >= 0)
        to = meta_put_number(to, PROCESS_RANK, (uint64_t)rank);
    rank_describe_job(job);
    if (*job)
        to = meta_put_text(to, PROCESS_JOB, job);
    if (!uname(&system))
        to = meta_put_text(to, PROCESS_HOST, system.nodename);
    to = meta_put_text(to, PROCESS_NAME, path_base(launch->output));
    to = meta_put_bytes(to, PROCESS_COMMAND, launch->program, strlen(launch->program) + 1);
    to = meta_put_text(to, PROCESS_RUN, path_base(launch->folder));
    to = meta_put_number(to, PROCESS_START, (uint64_t)launch->start_time);
    return meta_put_number(to, PROCESS_START_WALL, (uint64_t)(clock_read(CLOCK_REALTIME) - since));
}

int launch_write_untraced(const struct launch *launch, struct report *report)
{
    uint8_t chunk[2 * PATH_MAX], *payload = chunk + CHUNK_HEAD_SIZE;
    int fd = open(launch->output, O_WRONLY | O_CLOEXEC), result = fd < 0 ? -errno : 0;
    struct writer writer;

    writer_init(&writer, write_at, &fd);
    sys_random(writer.header.id, FORMAT_ID_SIZE);
    chunk_wrap(chunk, CHUNK_PROCESS, (size_t)(describe(payload, launch) - payload));
    if (!result && !(result = writer_append(&writer, chunk)))
        result = writer_close(&writer);
    if (fd >= 0)
        close(fd);
    return result ? report_failure(report, -result, "%s: cannot write: %s", launch->output,
                                   strerror(-result))
                  : 0;
}
