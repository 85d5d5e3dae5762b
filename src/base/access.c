/* Combines permissions, and applies them. */
#include "config.h"

#include "base/access.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

/* With another group, anyone may be on either side, and so gets only what both sides had. */
static mode_t for_any_group(mode_t mode)
{
    mode_t both = mode & mode >> 3 & 06;

    return 0600 | both << 3 | both;
}

void access_encode(uint32_t words[3], struct access access)
{
    bool has_group = access.group != ACCESS_ANY_GROUP;

    words[0] = ~(uint32_t)access.mode;
    words[1] = has_group ? (uint32_t)access.group : 0;
    words[2] = has_group ? ~(uint32_t)access.group : 0;
}

/* Two groups differ in some bit, which is then set in both words. */
struct access access_decode(const uint32_t words[3])
{
    if (words[1] & words[2])
        return (struct access){for_any_group(~words[0]), ACCESS_ANY_GROUP};
    return (struct access){~words[0], words[1] | words[2] ? words[1] : ACCESS_ANY_GROUP};
}

struct access access_meet(struct access first, struct access second)
{
    uint32_t words[3], others[3];

    access_encode(words, first);
    access_encode(others, second);
    for (int i = 0; i < 3; i++)
        words[i] |= others[i];
    return access_decode(words);
}

struct access access_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return ACCESS_PRIVATE;
    mode_t mode = 0600 | (status.st_mode & 066);
    /* Under an access list, the bits do not say who is let in. */
    if (mode & 066 && getxattr(path, ACL_ATTRIBUTE, NULL, 0) > 0)
        return ACCESS_PRIVATE;
    return (struct access){mode, mode == for_any_group(mode) ? ACCESS_ANY_GROUP : status.st_gid};
}

void access_grant(int fd, struct access access)
{
    struct stat status;

    if (!(access.mode & 066) || fstat(fd, &status))
        return;
    /* Only setting it tells it. Meanwhile, other threads' files err on the safe side. */
    mode_t mask = umask(077), mode = access.mode;
    umask(mask);
    if (access.group != ACCESS_ANY_GROUP && access.group != status.st_gid &&
        fchown(fd, (uid_t)-1, access.group))
        mode = for_any_group(mode);
    /* A list that it has from its folder would come into force with the group's bits. */
    if (fgetxattr(fd, ACL_ATTRIBUTE, NULL, 0) > 0 && fremovexattr(fd, ACL_ATTRIBUTE))
        return;
    if (S_ISDIR(status.st_mode))
        mode |= (mode & 0444) >> 2;
    fchmod(fd, (status.st_mode & (S_ISGID | 0700)) | (mode & 077 & ~mask));
}

void access_grant_path(const char *path, struct access access)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    if (fd < 0)
        return;
    access_grant(fd, access);
    close(fd);
}
