/* A running process, as /proc shows it, and why it may not be attached to. Calls that take a report
 * return 0 or report a failure. */
#ifndef UTILS_LITL_RECORD_TARGET_H
#define UTILS_LITL_RECORD_TARGET_H

#include <limits.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/report.h"
#include "base/vec.h"

#if defined(HAVE_LIBDW) && defined(__GLIBC__) && defined(__LP64__) && \
    (defined(__x86_64__) || defined(__AARCH64EL__))
#define CAN_ATTACH 1
#else
#define CAN_ATTACH 0
#endif

typedef VEC(pid_t) thread_list;

/* Replaces the list. It is empty if the process has gone. */
void target_list_threads(pid_t pid, thread_list *threads);

/* A thread that has not ended, through which /proc shows the process; or 0. */
pid_t target_live_thread(pid_t pid);

/* The letter of ps, or 0 if there is no such thread. */
char target_state(pid_t tid);

/* A line of its status, such as "PPid"; -1 if there is none. */
long long target_number(pid_t tid, const char *name, int base);

/* As getauxval would give it there. */
uint64_t target_auxiliary_value(pid_t tid, unsigned long type);

/* Whether the path leads to the same file there as here. */
bool target_sees(pid_t tid, const char *path);

int target_refuse(struct report *report, pid_t pid, const char *format, ...) PRINTF_LIKE(3);

/* Fails if something is known to stand in the way. */
int target_check(pid_t pid, struct report *report);

/* Fails, with the likely reason why the kernel has refused ptrace or the thread's memory. */
int target_explain_denial(pid_t pid, pid_t tid, int errnum, struct report *report);

/* Waits a little for each thread that can run to do so. */
void target_await_progress(pid_t pid);

/* Its first environment, in one block to free; or null. */
char **target_environment(pid_t tid);

#endif
