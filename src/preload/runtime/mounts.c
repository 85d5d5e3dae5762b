/* Copies to the trace the lines of /proc/self/mountinfo that modules lie under. */
#include "config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mount.h"
#include "format/meta.h"
#include "preload/runtime/module_map.h"
#include "preload/runtime/mount_cache.h"

#define FIRST_TABLE_BYTES ((size_t)16 << 10)
#define MAX_TABLE_BYTES ((size_t)4 << 20)
#define MAX_LINE ((size_t)60 << 10)

/* The text, and after it room to build a chunk. Modules are described by one thread at a time. */
static char *table;
static size_t table_size, mapped_size;
static uint64_t written[256];
static size_t written_count;

/* False if it does not fit. */
static bool read_into(size_t room)
{
    int fd;

    table_size = 0;
    mapped_size = room + MIN(room, MAX_LINE) + META_OVERHEAD;
    if (!(table = runtime_pages(mapped_size)) ||
        (fd = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC)) < 0)
        return true;
    for (ssize_t count; (count = read(fd, table + table_size, room - 1 - table_size)) > 0;)
        table_size += (size_t)count;
    close(fd);
    return table_size < room - 1;
}

/* Room for the longest table would cost every process page tables, and some their ulimit -v. */
static void read_table(void)
{
    for (size_t room = FIRST_TABLE_BYTES; !read_into(room) && room < MAX_TABLE_BYTES; room *= 16)
        mounts_done();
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

static void note_line(uint8_t *payload, const char *line, size_t size)
{
    recorder.queue_metadata(CHUNK_MODULES, payload,
                            (size_t)(meta_put_bytes(payload, MODULE_MOUNT, line, size) - payload));
}

static void note_from_table(const char *path)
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
        uint8_t *payload = (uint8_t *)table + table_size + 1;

        note_line(payload, best, size);
        mount_cache_add(best, size);
    }
}

void mounts_note_path(const char *path)
{
    uint8_t payload[MOUNT_CACHE_BYTES + META_OVERHEAD];

    if (path[0] != '/')
        return;
    const char *line = mount_cache_find(path);
    if (!line)
        note_from_table(path);
    else if (is_new(line, strcspn(line, "\n")))
        note_line(payload, line, strcspn(line, "\n"));
}

void mounts_done(void)
{
    runtime_free_pages(table, mapped_size);
    table = NULL;
}
