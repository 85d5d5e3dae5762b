/* Names side files. */
#include "format/side.h"

#include <stdio.h>

#include "base/path.h"

bool side_path(char *path, size_t size, const char *folder, const char *trace_path,
               const uint8_t id[FORMAT_ID_SIZE])
{
    const char *base = path_base(trace_path);
    int folder_size = (int)(folder ? strlen(folder) : (size_t)(base - trace_path));
    int length =
        snprintf(path, size, "%.*s%s%.200s.%02x%02x%02x%02x" SIDE_ENDING, folder_size,
                 folder ? folder : trace_path, folder ? "/" : "", base, id[0], id[1], id[2], id[3]);

    return length > 0 && (size_t)length < size;
}
