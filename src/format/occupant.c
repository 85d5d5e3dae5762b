/* Tells traces from other files by their first bytes, and live ones by their lock and their owner.
 */
#include "config.h"

#include "format/occupant.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "format/owner.h"
#include "format/ring.h"
#include "format/side.h"

/* LiTL's files have no magic. They start with a version such as 0.1.9, padded with zeros. */
static bool starts_like_litl(const char *bytes, size_t size)
{
    enum { VERSION_SIZE = 8 };

    if (size < VERSION_SIZE || bytes[VERSION_SIZE - 1] || strncmp(bytes, "0.", 2) != 0)
        return false;
    return strchr(bytes + 2, '.') && !bytes[strspn(bytes, "0123456789.")];
}

/* Call with a shared lock held through another descriptor. */
static bool flock_works(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool works = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;

    if (fd >= 0)
        close(fd);
    return works;
}

int64_t occupant_age(const struct occupant *occupant)
{
    int64_t age = (int64_t)time(NULL) - occupant->status.st_mtime;

    return age < 0 ? -age : age;
}

static bool is_live(const struct occupant *occupant, int fd, const char *path)
{
    const struct header *header = &occupant->header;
    bool has_lock = !flock(fd, LOCK_SH | LOCK_NB);

    if (!has_lock && errno == EWOULDBLOCK)
        return true;
    if (!header_is_of_process(header) || header->flags & HEADER_CLOSED)
        return false;
    enum owner_state owner = owner_look_up(header);
    if (owner == OWNER_ALIVE || owner == OWNER_GONE)
        return owner == OWNER_ALIVE;
    if (header->flags & HEADER_EXITED ||
        (owner == OWNER_OUT_OF_SIGHT && has_lock && flock_works(path)))
        return false;
    return occupant_age(occupant) < OCCUPANT_LEASE_SECONDS;
}

static enum occupant_kind read_kind(struct occupant *occupant, int fd, const char *path)
{
    uint8_t bytes[HEADER_SIZE];
    enum header_check check = HEADER_CORRUPT;
    ssize_t size = 0;

    /* A recorder rewrites its header in place, so one bad reading proves nothing. */
    for (int tries = 0; tries < 3 && check == HEADER_CORRUPT; tries++) {
        memset(bytes, 0, sizeof bytes);
        size = pread(fd, bytes, sizeof bytes, 0);
        check = header_decode(bytes, &occupant->header);
    }
    if (check != HEADER_VALID)
        occupant->header = (struct header){0};
    if (size < 0 || fstat(fd, &occupant->status)) {
        occupant->errnum = errno;
        return OCCUPANT_FOREIGN;
    }
    /* Trying the lock of an empty file could make its creator fail to get it. */
    if (!size)
        return OCCUPANT_EMPTY;
    if (is_live(occupant, fd, path))
        return OCCUPANT_LIVE;
    occupant->is_side_file = !memcmp(bytes, SIDE_MAGIC, FORMAT_MAGIC_SIZE);
    return check != HEADER_FOREIGN || starts_like_litl((const char *)bytes, (size_t)size)
               ? OCCUPANT_TRACE
               : OCCUPANT_FOREIGN;
}

enum occupant_kind occupant_look(struct occupant *occupant, const char *path)
{
    *occupant = (struct occupant){.kind = OCCUPANT_NONE};
    if (stat(path, &occupant->status))
        return occupant->kind;
    if (!S_ISREG(occupant->status.st_mode))
        return occupant->kind = OCCUPANT_SPECIAL;
    /* Even if it seems empty: NFS learns of other nodes' writes when a file is opened. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd >= 0) {
        occupant->kind = read_kind(occupant, fd, path);
        close(fd);
    } else if (errno != ENOENT) {
        occupant->errnum = errno;
        occupant->kind = OCCUPANT_FOREIGN;
    }
    return occupant->kind;
}
