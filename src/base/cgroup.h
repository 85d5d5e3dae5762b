/* Finds a process's control group, of either version, wherever it is mounted, and reads its files.
 * Nothing here allocates, locks or needs much stack. It changes errno. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CGROUP_PATH_MAX 1024

/* Set the first two in a zeroed one. */
struct cgroup {
    const char *root; /* goes before /proc and /sys; null for none */
    long pid;         /* 0 for the caller */

    bool is_v2;
    char name[CGROUP_PATH_MAX];   /* as /proc gives it */
    char folder[CGROUP_PATH_MAX]; /* a group above it is known by the length of its part of this */
    size_t top;                   /* the length for the highest that can be seen */

    char path[CGROUP_PATH_MAX + 64], text[4096]; /* scratch */
};

/* The first sets `is_v2` and `name`, in a few system calls. The second then sets the rest, and
 * reads the table of mounts. Both give false if there is no such group. */
bool cgroup_identify(struct cgroup *group, const char *controller);
bool cgroup_locate(struct cgroup *group, const char *controller);

/* The length for the group above, or 0. */
size_t cgroup_parent(const struct cgroup *group, size_t length);

/* No other group of the node has it. 0 if the group is gone. */
uint64_t cgroup_id(struct cgroup *group, size_t length);

/* The start of a file, or "". It is valid until the next call. */
const char *cgroup_read(struct cgroup *group, size_t length, const char *file);

/* Takes the number after each key that starts a line of the file, and leaves the other values
 * alone. With a length of 0, the file is one in /proc. */
void cgroup_read_keys(struct cgroup *group, size_t length, const char *file,
                      const char *const *keys, uint64_t *values, size_t count);

#endif
