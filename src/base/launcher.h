/* The launchers of parallel jobs, and which of them started this process. Safe in signal handlers.
 */
#ifndef BASE_LAUNCHER_H
#define BASE_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define LAUNCHER_IDS 2

/* All but the first two are names of variables. Any but `name` and `rank` may be null. */
struct launcher {
    const char *name;
    const char *daemon; /* how the name of its ranks' parent starts */
    const char *rank, *size;
    const char *ids[LAUNCHER_IDS]; /* these tell one launch from the next */
};

/* Ranks inherit the variables of every launcher around them. This gives the innermost, or null. */
const struct launcher *launcher_find(void);

/* The value of a variable that holds a rank or a size, or -1. */
int64_t launcher_number(const char *variable);

/* Whether the only rank here is the one that Slurm gives to a batch script. */
bool launcher_is_batch_script(const struct launcher *launcher);

struct array_task {
    unsigned array, number;
};

/* False outside a job array. */
bool launcher_array_task(struct array_task *task);

/* The process of MPICH's launcher that serves this rank, and the socket to it; or 0. */
pid_t launcher_hydra_proxy(int *fd);

/* Reads the start of a file in /proc/PID, and puts a zero after it. Gives its size. */
size_t launcher_read_proc(pid_t pid, const char *name, char *text, size_t size);

#endif
