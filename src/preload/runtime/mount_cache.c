/* Finds a line by its mount's id, which no other mount has in any namespace while the first
 * process keeps that one in use. */
#include "config.h"

#include "preload/runtime/mount_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/mount.h"
#include "base/parse.h"
#include "format/side.h"
#include "preload/runtime/runtime.h"

static bool is_first_process(void)
{
    const char *first = getenv(FIRST_PID_VARIABLE);
    uint64_t pid;

    return first && parse_number(first, &pid) && pid == (uint64_t)getpid();
}

static int open_cache(int flags)
{
    const char *folder = getenv(RECORD_FOLDER_VARIABLE);
    char path[PATH_MAX];

    if (!folder || strlen(folder) + sizeof "/" MOUNT_CACHE_NAME > sizeof path)
        return -1;
    stpcpy(stpcpy(path, folder), "/" MOUNT_CACHE_NAME);
    return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

/* Ids mean nothing on another node, so the file starts with a word for this boot. */
static struct {
    uint64_t boot;
    char text[MOUNT_CACHE_BYTES];
} cache;

static void load(void)
{
    static bool is_done;
    int fd = is_done || is_first_process() ? -1 : open_cache(O_RDONLY);

    is_done = true;
    if (fd < 0)
        return;
    if (read(fd, &cache, sizeof cache - 1) < 0 || !cache.boot || cache.boot != recorder.boot())
        cache.text[0] = '\0';
    close(fd);
}

const char *mount_cache_find(const char *path)
{
    struct file_handle no_room = {0};
    int id = -1;

    load();
    /* It gives the id even though the handle does not fit. */
    if (!cache.text[0] ||
        (name_to_handle_at(AT_FDCWD, path, &no_room, &id, 0) && errno != EOVERFLOW))
        return NULL;
    for (const char *line = cache.text; strchr(line, '\n'); line = mount_next_line(line))
        if (strtol(line, NULL, 10) == id && mount_strip(mount_field(line, MOUNT_POINT), path))
            return line;
    return NULL;
}

/* The whole file each time: after an exec, the mounts of the program before may be gone. */
void mount_cache_add(const char *line, size_t size)
{
    size_t used = strlen(cache.text);
    struct rlimit limit;

    if (!is_first_process() || used + size + 2 > sizeof cache.text ||
        getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof cache)
        return;
    memcpy(cache.text + used, line, size);
    cache.text[used + size] = '\n';
    cache.boot = recorder.boot();
    int fd = open_cache(O_WRONLY | O_CREAT);
    if (fd < 0)
        return;
    if (write(fd, &cache, sizeof cache) != sizeof cache && ftruncate(fd, 0))
        cache.text[0] = '\0';
    close(fd);
}
