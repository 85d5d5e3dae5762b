/* Writes an archive: a header, then one member for each process. */
#include "config.h"

#include <errno.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/out.h"

static int write_members(struct input *input, struct outfile *file)
{
    struct header header = {FORMAT_VERSION, HEADER_ARCHIVE,
                            HEADER_CLOSED | (input->was_killed ? HEADER_NOT_FINALIZED : 0),
                            .length = HEADER_SIZE, .index = input->processes.count};
    uint8_t bytes[HEADER_SIZE];
    int result = 0;

    for (size_t i = 0; !result && i < input->processes.count; i++)
        result = archive_copy(input->processes.items[i], file, &header.length, true);
    header_encode(bytes, &header);
    return result ? result : archive_put(file, 0, bytes, sizeof bytes, &input->report);
}

/* Headers are written last, which a pipe or a device does not allow. */
static int write_in_order(struct input *input, struct outfile *file)
{
    struct outfile spool = {.fd = source_temporary(), .name = "a temporary file in TMPDIR"};
    char buffer[16 << 10];

    if (spool.fd < 0)
        return outfile_write_failed(&spool, errno, &input->report);
    int result = write_members(input, &spool);
    for (ssize_t size; !result && (size = read(spool.fd, buffer, sizeof buffer));) {
        int errnum = size < 0 ? errno : -write_fully(file->fd, buffer, (size_t)size);

        if (errnum)
            result = outfile_write_failed(file, errnum, &input->report);
    }
    close(spool.fd);
    return result;
}

int archive_write(struct input *input, const char *output)
{
    struct outfile file;
    int result = outfile_open(&file, output, &input->report);

    if (result)
        return result;
    result = file.target ? write_members(input, &file) : write_in_order(input, &file);
    return outfile_close(&file, result, &input->report);
}

int archive_open_inputs(struct input *input, const char *output, char *const *paths, size_t count)
{
    int result = outfile_check_inputs(output, paths, count, &input->report);

    return result ? result : input_add_all(input, paths, count);
}
