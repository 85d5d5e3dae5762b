/* Has one thread of a running process load liblitl-attach.so and call it. */
#ifndef UTILS_LITL_RECORD_INJECT_H
#define UTILS_LITL_RECORD_INJECT_H

#include "preload/runtime/attach_request.h"
#include "utils/litl_record/target.h"

struct inject_paths {
    char library[PATH_MAX], request[PATH_MAX + 16], failure[PATH_MAX + 16];
};

/* Returns 0 once a thread is on its way, and no longer traced. Gives up after a few seconds, or as
 * soon as the request is not wanted. */
int inject(pid_t pid, const struct inject_paths *paths, const struct attach_request *request,
           struct report *report);

#endif
