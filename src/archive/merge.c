/* Writes an archive: a header, then one member for each process. */
#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/out.h"

struct archive_file {
    struct outfile *file;
    struct report *report;
    uint64_t total; /* expected, for showing progress; else 0 */
};

static int write_at(void *context, uint64_t offset, const void *data, size_t size)
{
    struct archive_file *output = context;

    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(output->file->fd, (const char *)data + done, size - done,
                               (off_t)(offset + done));

        if (count > 0)
            done += (size_t)count;
        else if (!count || errno != EINTR)
            return outfile_write_failed(output->file, count ? errno : EIO, output->report);
    }
    if (output->total && size > HEADER_SIZE)
        report_progress(output->report, "merging", offset + size, output->total);
    return 0;
}

void archive_encode_header(uint8_t bytes[HEADER_SIZE], uint64_t length, uint64_t members,
                           bool was_killed)
{
    header_encode(bytes, &(struct header){FORMAT_VERSION, HEADER_ARCHIVE,
                                          HEADER_CLOSED | (was_killed ? HEADER_NOT_FINALIZED : 0),
                                          .length = length, .index = members});
}

static int fill_file(struct archive_file *output, struct trace_set *input, bool is_archive,
                     archive_fill_fn *fill, void *context)
{
    struct archive_target target = {write_at, output, is_archive ? HEADER_SIZE : 0};
    uint8_t bytes[HEADER_SIZE];
    uint64_t count = 0;
    int result = fill(context, &target, &count);

    if (!result && ftruncate(output->file->fd, (off_t)target.end))
        result = outfile_write_failed(output->file, errno, &input->report);
    archive_encode_header(bytes, target.end, count, input->was_killed);
    return result || !is_archive ? result : write_at(output, 0, bytes, sizeof bytes);
}

struct copies {
    struct process *const *processes;
    size_t count;
    bool is_archive;
};

static int copy_processes(void *context, struct archive_target *target, uint64_t *count)
{
    const struct copies *copies = context;
    struct process *const *processes = copies->processes;
    struct archive_file *output = target->context;
    int result = 0;

    for (size_t i = 0; copies->is_archive && i < copies->count; i++)
        output->total +=
            processes[i]->legacy ? processes[i]->legacy->body_size : processes[i]->size;
    for (size_t i = 0; !result && i < copies->count; i++)
        result = archive_copy(processes[i], target, copies->is_archive);
    *count = copies->count;
    return result;
}

int archive_fill(struct outfile *file, struct process *const *processes, size_t count,
                 struct trace_set *input, bool is_archive)
{
    return fill_file(&(struct archive_file){file, &input->report, 0}, input, is_archive,
                     copy_processes, &(struct copies){processes, count, is_archive});
}

static int copy_all(void *context, struct archive_target *target, uint64_t *members)
{
    struct trace_set *input = context;
    size_t count = input->processes.count;
    struct archive_entry *entries = calloc(count + 1, sizeof *entries);

    for (size_t i = 0; entries && i < count; i++)
        entries[i] = archive_entry_of(input->processes.items[i]);
    if (!entries || !archive_plan(entries, count)) {
        free(entries);
        return report_no_memory(&input->report);
    }
    for (size_t i = 0; i < count; i++)
        input->processes.items[i]->stores_topology = entries[i].topology;
    int result =
        copy_processes(&(struct copies){input->processes.items, count, true}, target, members);
    if (!result && input->expects_all_ranks)
        archive_note_missing_ranks(entries, count, &input->report);
    free(entries);
    return result;
}

/* Headers are written last, which a pipe or a device does not allow. */
static int write_through_temporary(struct trace_set *input, struct outfile *file,
                                   archive_fill_fn *fill, void *context)
{
    struct outfile spool = {.fd = source_temporary(), .name = "a temporary file in TMPDIR"};

    if (spool.fd < 0)
        return outfile_write_failed(&spool, errno, &input->report);
    int result =
        fill_file(&(struct archive_file){&spool, &input->report, 0}, input, true, fill, context);
    if (!result && (result = copy_fully(file->fd, spool.fd)))
        result = outfile_write_failed(file, -result, &input->report);
    close(spool.fd);
    return result;
}

int archive_create(struct trace_set *input, const char *output, archive_fill_fn *fill,
                   void *context)
{
    struct outfile file;
    bool is_own = input->sources.count && !strcmp(input->sources.items[0]->path, output);
    int result = output_open(&file, output, is_own ? OUTFILE_OWN : OUTFILE_TRACE, input);

    if (result)
        return result;
    result = file.target ? fill_file(&(struct archive_file){&file, &input->report, 0}, input, true,
                                     fill, context)
                         : write_through_temporary(input, &file, fill, context);
    return outfile_close(&file, result, &input->report);
}

int archive_write(struct trace_set *input, const char *output)
{
    return archive_create(input, output, copy_all, input);
}
