/* Opens the copy of a ring's log by itself, and cuts it at the time of its oldest checkpoint. */
#include "config.h"

#include "read/cut/ring_open.h"

#include <errno.h>
#include <unistd.h>

#include "read/cut/ring_log.h"
#include "read/member.h"
#include "read/roles.h"

struct opening {
    struct process *process;
    struct cut *cut;
    struct header header; /* of the plain form */
    int fd;
    uint64_t start;
    bool has_reported;
};

static int write_plain(void *context, uint64_t offset, const void *data, size_t size)
{
    struct opening *opening = context;
    int result = ring_log_write(opening->process, opening->fd, opening->start + offset, data, size);

    if (!offset)
        header_decode(data, &opening->header);
    opening->has_reported |= result != 0;
    return result;
}

static int fill_plain(void *context, int fd, uint64_t start, uint64_t *size)
{
    struct opening *opening = context;

    opening->fd = fd;
    opening->start = start;
    return cut_write(opening->cut, write_plain, opening, size);
}

static int cannot_copy(const struct process *process)
{
    return report_failure(&process->input->report, errno, "%s: cannot copy the ring to TMPDIR: %s",
                          process->source->path, strerror(errno));
}

static bool lacks_room(const struct process *copy)
{
    VEC_FOR_EACH (unseen, &copy->outcome.unseen)
        if (unseen.cause == UNSEEN_RING)
            return true;
    return false;
}

/* Without a checkpoint that is whole, all that is left is taken to be kept. */
static int64_t find_start(const struct ring_log *log, const struct process *copy)
{
    if (!log->has_dropped || log->from > INT64_MIN)
        return log->from;
    return copy->earliest == INT64_MAX ? copy->start : copy->earliest;
}

static struct source_pool *pool_of(const struct process *process)
{
    return &(process->input->whole ? process->input->whole : process->input)->pool;
}

static void take_header(struct process *process, const struct header *plain,
                        const struct ring_log *log)
{
    process->header.kind = HEADER_PROCESS;
    process->header.length = plain->length;
    process->header.index = plain->index;
    process->header.flags |= log->saw_damage ? HEADER_INCOMPLETE : plain->flags & HEADER_INCOMPLETE;
}

static int cut_copy(struct process *process, struct process *copy, const struct ring_log *log)
{
    struct trace_set *input = process->input;
    struct cut_filter filter = {find_start(log, copy), INT64_MAX, .origin = 0};
    struct cut_request request = {copy, &filter, .positions = &log->positions};
    struct opening opening = {process, .has_reported = false};
    int result = cut_plan(&opening.cut, &request, &input->report);

    copy->stores_topology = true;
    if (!result &&
        (result = source_replace(process->source, pool_of(process), fill_plain, &opening)) &&
        !opening.has_reported)
        result = result == SOURCE_NO_FILE
                     ? cannot_copy(process)
                     : report_failure(&input->report, -result, "%s", copy->input->report.message);
    cut_free(opening.cut);
    take_header(process, &opening.header, log);
    process->header.flags |= lacks_room(copy) ? HEADER_UNSEEN : 0;
    return result;
}

static int open_copy(struct process *process, struct ring_log *log)
{
    struct trace_set *own = calloc(1, sizeof *own);
    struct source *source = own ? source_new(&own->pool, process->source->path) : NULL;
    int result = -ENOMEM;

    if (source) {
        source->fd = log->fd;
        log->fd = -1;
        source_refresh(source);
        result = member_open_range(own, source, 0, 0);
    }
    if (!result && own->processes.count == 1 && roles_assign(own->processes.items[0]))
        result = cut_copy(process, own->processes.items[0], log);
    else
        result = report_no_memory(&process->input->report);
    if (source)
        source_free(source);
    if (own)
        trace_set_free(own);
    free(own);
    return result;
}

static int fill_with_log(void *context, int fd, uint64_t start, uint64_t *size)
{
    struct ring_log log = {fd, start, .has_dropped = false};
    int result = ring_log_copy(&log, context);

    *size = log.header.length;
    take_header(context, &log.header, &log);
    table_free(&log.positions, free);
    return result;
}

int ring_open(struct process *process, struct recovery *recovery)
{
    if (ring_log_is_whole(process)) {
        int result = source_replace(process->source, pool_of(process), fill_with_log, process);

        return result == SOURCE_NO_FILE ? cannot_copy(process) : result;
    }
    struct ring_log log = {.fd = source_temporary()};
    int result = log.fd < 0 ? cannot_copy(process) : ring_log_copy(&log, process);

    *recovery = log.recovery;
    recovery->is_live |= !recovery->is_found && source_is_locked(process->source);
    if (!result)
        result = open_copy(process, &log);
    if (log.fd >= 0)
        close(log.fd);
    table_free(&log.positions, free);
    return result;
}
