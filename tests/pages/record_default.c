/* Runs long enough to pay for a default sample, and frees a block.
 * Usage: record_default MIB [prctl|seccomp|probe|orphan] */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t size;

static void *work(void *unused)
{
    usleep(500000);
    char *block = memset(malloc(size), 1, size);
    printf("block %zu %zu\n", (size_t)block, size);
    usleep(1100); /* the least time between two readings before a release */
    free(block);
    return unused;
}

int main(int count, char **words)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getdents64, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog sandbox = {4, filter};
    const char *how = count > 2 ? words[2] : "";
    pthread_t thread;

    size = strtoul(words[1], NULL, 10) << 20;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) ||
        (!strcmp(how, "prctl") && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &sandbox)) ||
        (!strcmp(how, "seccomp") && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &sandbox)))
        return 1;
    if (!strcmp(how, "probe") && (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) ||
                                  !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL)))
        return 1;
    if (!strcmp(how, "orphan") && !pthread_create(&thread, NULL, work, NULL))
        pthread_exit(NULL);
    work(NULL);
    return 0;
}
