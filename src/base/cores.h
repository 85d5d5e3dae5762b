/* How many threads can run at once. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

/* The processors in the affinity mask, or fewer if the cgroup's share of CPU time is smaller. */
unsigned cores_available(void);

/* That share in whole processors, rounded up, or UINT_MAX. `root` goes before /proc and /sys. */
unsigned cores_of_cgroup(const char *root);

#endif
