/* Lists the local file systems, since clusters keep getting new shared ones. */
#include "config.h"

#include "base/filesystem.h"

#include <sys/vfs.h>

#include "base/bytes.h"

#define EXT_MAGIC 0xef53 /* ext2 to 4 */

/* 0 if it is not known. */
static uint32_t magic_of(int fd)
{
    struct statfs status;

    return fstatfs(fd, &status) ? 0 : (uint32_t)status.f_type;
}

bool filesystem_is_ext(int fd)
{
    return magic_of(fd) == EXT_MAGIC;
}

bool filesystem_is_local(int fd)
{
    static const uint32_t magics[] = {EXT_MAGIC,
                                      0x58465342 /* XFS */,
                                      0x9123683e /* Btrfs */,
                                      0x01021994 /* tmpfs */,
                                      0x858458f6 /* ramfs */,
                                      0x794c7630 /* overlayfs */,
                                      0x2fc12fc1 /* ZFS */,
                                      0xf2f52010 /* F2FS */,
                                      0xca451a4e /* bcachefs */,
                                      0x3153464a /* JFS */,
                                      0x52654973 /* ReiserFS */,
                                      0x3434 /* NILFS */,
                                      0x4d44 /* FAT */,
                                      0x2011bab0 /* exFAT */,
                                      0x24051905 /* UBIFS */};
    uint32_t magic = magic_of(fd);

    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (magic == magics[i])
            return true;
    return false;
}
