/* Writes an archive: a header, then one member for each process. */
#include "archive/archive.h"

int archive_write(struct input *input, const char *output)
{
    struct header header = {FORMAT_VERSION, HEADER_ARCHIVE, HEADER_CLOSED, .length = HEADER_SIZE,
                            .index = input->processes.count};
    uint8_t bytes[HEADER_SIZE];
    struct outfile file;
    int result = outfile_open(&file, output, &input->report);

    if (result)
        return result;
    for (size_t i = 0; !result && i < input->processes.count; i++)
        result = archive_copy(input->processes.items[i], &file, &header.length, true);
    header_encode(bytes, &header);
    if (!result)
        result = archive_put(&file, 0, bytes, sizeof bytes, &input->report);
    return outfile_close(&file, result, &input->report);
}

int archive_merge(struct input *input, const char *output, char *const *paths, size_t count)
{
    int result = outfile_check_inputs(output, paths, count, &input->report);

    for (size_t i = 0; !result && i < count; i++)
        result = input_add(input, paths[i]);
    return result ? result : archive_write(input, output);
}
