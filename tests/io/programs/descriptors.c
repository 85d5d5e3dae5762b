/* Makes each call on descriptors, and says what its span must be. */
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "say.h"

static char data[64] = "0123456789";
static const struct iovec parts[] = {{data, 2}, {data + 2, 3}};

static int create(const char *name, int flags)
{
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC | flags, 0640);

    EXPECT(fd >= 0, "open %s", name);
    return fd;
}

static int open_unseen(const char *name)
{
    return (int)syscall(SYS_openat, AT_FDCWD, name, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static void transfers(void)
{
    int fd = create("a", 0), other = create("b", 0);
    struct stat status;
    off_t at = 3;

    assert(!fstat(fd, &status) && (status.st_mode & 0700) == 0600);
    EXPECT(write(fd, data, 10) == 10, "write a offset=0 bytes=10");
    EXPECT(writev(fd, parts, 2) == 5, "writev a offset=10 bytes=5");
    EXPECT(pwrite(fd, data, 4, 20) == 4, "pwrite a offset=20 bytes=4");
    EXPECT(pwritev(fd, parts, 2, 30) == 5, "pwritev a offset=30 bytes=5");
    EXPECT(pwritev2(fd, parts, 2, -1, 0) == 5, "pwritev2 a offset=15 bytes=5");
    EXPECT(pwritev2(fd, parts, 2, 0, RWF_APPEND) == 5, "pwritev2 a offset=35 bytes=5");
    EXPECT(dprintf(fd, "%d", 123) == 3, "dprintf a offset=20 bytes=3");
    EXPECT(lseek(fd, -4, SEEK_END) == 36, "lseek a offset=36");
    EXPECT(read(fd, data, hidden(10)) == 4, "read a offset=36 bytes=4");
    EXPECT(read(fd, data, hidden(10)) == 0, "read a offset=40 bytes=0");
    EXPECT(pread(fd, data, hidden(3), 1) == 3, "pread a offset=1 bytes=3");
    EXPECT(preadv(fd, parts, 2, 2) == 5, "preadv a offset=2 bytes=5");
    EXPECT(!lseek(fd, 0, SEEK_SET), "lseek a offset=0");
    EXPECT(readv(fd, parts, 2) == 5, "readv a offset=0 bytes=5");
    EXPECT(preadv2(fd, parts, 2, -1, 0) == 5, "preadv2 a offset=5 bytes=5");
    EXPECT(sendfile(other, fd, NULL, 2) == 2, "sendfile a b offset=10 to_offset=0 bytes=2");
    EXPECT(sendfile(other, fd, &at, 4) == 4, "sendfile a b offset=3 to_offset=2 bytes=4");
    EXPECT(copy_file_range(fd, NULL, other, &(off64_t){9}, 3, 0) == 3,
           "copy_file_range a b offset=12 to_offset=9 bytes=3");
    EXPECT(pwrite64(fd, data, 1, 5000000000) == 1 || errno == EFBIG,
           "pwrite a offset=5000000000 %s", sizeof at == 8 ? "bytes=1" : "error=27");
    EXPECT(!ftruncate(fd, 1) && !fsync(fd), "fsync a");
    EXPECT(!fdatasync(fd), "fdatasync a");
    EXPECT(!sync_file_range(fd, 0, 1, 0), "sync_file_range a");
    EXPECT(!close(fd), "close a");
    EXPECT(!close(other), "close b");
}

static void appending(void)
{
    int fd = create("log", O_APPEND), other = create("log", 0);

    EXPECT(write(other, data, 7) == 7, "write log offset=0 bytes=7");
    EXPECT(write(fd, data, 2) == 2, "write log offset=7 bytes=2");
    EXPECT(pwrite(fd, data, 3, 0) == 3, "pwrite log offset=9 bytes=3");
    assert(!fcntl(other, F_SETFL, O_APPEND));
    EXPECT(write(other, data, 1) == 1, "write log offset=12 bytes=1");
}

static void names(void)
{
    char template[] = "tmpXXXXXX", far[600];
    int fd, folder;

    assert(!mkdir("sub", 0700) && !symlink("sub", "link"));
    EXPECT((folder = open("link", (int)hidden(O_RDONLY))) >= 0, "open sub");
    EXPECT(openat(folder, "a", O_WRONLY | O_CREAT, 0600) >= 0, "openat sub/a");
    EXPECT(openat(folder, "../a", (int)hidden(O_RDONLY)) >= 0, "openat a");
    EXPECT(openat(folder, "./none", O_RDONLY) < 0 && errno == ENOENT, "openat sub/none error=2");
    EXPECT(!chdir("link") && creat("a", 0600) >= 0 && !chdir(".."), "creat sub/a");
    EXPECT((fd = mkstemp(template)) >= 0, "mkstemp %s", template);
    assert(!unlink(template));
    fd = (int)syscall(SYS_dup, fd);
    EXPECT(write(fd, data, 1) == 1, "write %s offset=0 bytes=1", template);
    snprintf(far, sizeof far, "%0250d", 0);
    assert(!mkdir(far, 0700));
    snprintf(far, sizeof far, "%0250d/%0250d", 0, 1);
    fd = create(far, 0);
    assert(!rename(far, "near"));
    EXPECT(write(fcntl(dup(fd), F_DUPFD, 50), data, 1) == 1, "write %s offset=0 bytes=1", far);
}

static void reuse(void)
{
    int fd = create("first", 0), other = create("second", 0), ends[2];

    EXPECT(write(fd, data, 5) == 5, "write first offset=0 bytes=5");
    EXPECT(write(other, data, 5) == 5, "write second offset=0 bytes=5");
    EXPECT(write(dup2(other, fd), data, 1) == 1, "write second offset=5 bytes=1");
    EXPECT(write(other, data, 1) == 1, "write second offset=6 bytes=1");
    assert(!syscall(SYS_close, fd) && open_unseen("third") == fd);
    EXPECT(write(fd, data, 2) == 2, "write third offset=0 bytes=2");
    assert(!syscall(SYS_close, fd) && open_unseen("fourth") == fd);
    EXPECT(pwrite(fd, data, 2, 2) == 2, "pwrite fourth offset=2 bytes=2");
    /* The new file may well get the old one's inode. */
    closefrom(fd);
    assert(!unlink("fourth") && open_unseen("fifth") == fd);
    EXPECT(write(fd, data, 1) == 1, "write fifth offset=0 bytes=1");
    assert(!syscall(SYS_close, fd) && !pipe(ends) && ends[0] == fd);
    EXPECT(write(ends[1], data, 3) == 3, "write pipe bytes=3");
    EXPECT(read(fd, data, 9) == 3, "read pipe bytes=3");
    EXPECT(lseek(fd, 0, SEEK_SET) < 0, "lseek pipe error=%d", ESPIPE);
    EXPECT((fd = open("/dev/null", O_WRONLY)) >= 0, "open /dev/null");
    EXPECT(write(fd, data, 3) == 3, "write /dev/null bytes=3");
}

static void failures(void)
{
    int fd = create("errors", 0);
    void *bad = (void *)hidden(4096);

    EXPECT(open(bad, O_RDONLY) < 0 && errno == EFAULT, "open error=14");
    EXPECT(!fopen(bad, "r") && errno == EFAULT, "fopen error=14");
    EXPECT(writev(fd, bad, 1) < 0 && errno == EFAULT, "writev errors error=14");
    EXPECT(sendfile(fd, fd, bad, 1) < 0 && errno == EFAULT, "sendfile errors errors error=14");
    EXPECT(write(999, data, 1) < 0 && errno == EBADF, "write error=9");
    EXPECT(close(-1) < 0 && errno == EBADF, "close error=9");
    errno = EDOM;
    EXPECT(write(open_unseen("new"), data, 1) == 1 && errno == EDOM, "write new offset=0 bytes=1");
}

static void children(void)
{
    int fd = create("family", 0), other = create("other", 0), status;

    EXPECT(write(fd, data, 3) == 3, "write family offset=0 bytes=3");
    for (int i = 0; i < 2; i++) {
        if (!(i ? _Fork() : fork())) {
            EXPECT(write(fd, data, 1) == 1, "write family offset=%d bytes=1", 3 + i);
            _exit(0);
        }
        assert(wait(&status) > 0 && !status);
    }
    /* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    if (!vfork())
        _exit(dup2(other, fd) != fd || write(fd, data, 5) != 5 || close(other));
    /* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    assert(wait(&status) > 0 && !status);
    EXPECT(write(fd, data, 1) == 1, "write family offset=5 bytes=1");
}

int main(void)
{
    for (int fd = 3; fd < 9; fd++)
        syscall(SYS_dup3, 9, fd, 0); /* so that closefrom spares descriptor 9 */
    transfers();
    appending();
    names();
    reuse();
    failures();
    children();
    return 0;
}
