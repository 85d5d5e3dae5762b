/* Copies to the trace the lines of /proc/self/mountinfo that modules lie under. */
#include "config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "alloc/modules.h"
#include "format/meta.h"
#include "format/mount.h"

#define TABLE_BYTES ((size_t)4 << 20)
#define MAX_LINE ((size_t)60 << 10)

/* The text, and after it room to build a chunk. Modules are described by one thread at a time. */
static char *table;
static uint64_t written[256];
static size_t written_count;

static void read_table(void)
{
    size_t size = 0;
    int fd;

    if (!(table = alloc_pages(TABLE_BYTES + MAX_LINE + META_OVERHEAD)) ||
        (fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)) < 0)
        return;
    for (ssize_t count; (count = read(fd, table + size, TABLE_BYTES - 1 - size)) > 0;)
        size += (size_t)count;
    close(fd);
}

static bool is_new(const char *line, size_t size)
{
    uint64_t hash = hash_bytes(0, line, size);

    for (size_t i = 0; i < written_count; i++)
        if (written[i] == hash)
            return false;
    if (written_count == COUNT_OF(written))
        return false;
    written[written_count++] = hash;
    return true;
}

void mounts_note_path(const char *path)
{
    const char *best = NULL, *best_rest = NULL;

    if (!table)
        read_table();
    for (const char *line = table; line && *line; line = mount_next_line(line)) {
        const char *rest = mount_strip(mount_field(line, MOUNT_POINT), path);

        if (rest && (!best || rest >= best_rest)) {
            best = line;
            best_rest = rest;
        }
    }
    size_t size = best ? strcspn(best, "\n") : 0;
    if (size && size <= MAX_LINE && is_new(best, size)) {
        uint8_t *payload = (uint8_t *)table + TABLE_BYTES;

        recorder.queue_metadata(
            CHUNK_MODULES, payload,
            (size_t)(meta_put_bytes(payload, MODULE_MOUNT, best, size) - payload));
    }
}

void mounts_done(void)
{
    alloc_free_pages(table, TABLE_BYTES + MAX_LINE + META_OVERHEAD);
    table = NULL;
}
