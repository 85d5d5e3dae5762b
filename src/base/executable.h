/* Finds a program's file, and sees whether the loader will preload anything into it. These allocate
 * nothing and take no lock, so a vfork child may call them. They change errno. */
#ifndef BASE_EXECUTABLE_H
#define BASE_EXECUTABLE_H

#include <stddef.h>
#include <stdint.h>

/* The numbers are stored in journals. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_PRIVILEGED,
    OBSTACLE_PROCESSOR,
    OBSTACLE_LIBC,
    OBSTACLE_MISSING, /* there is no such file, so nothing will run */

    /* These are not in the file. */
    OBSTACLE_LIBRARY,
    OBSTACLE_ENVIRONMENT,
    OBSTACLE_SANITIZER,
    OBSTACLE_OTHER_RUN
};

/* Looks for a command as execvp will. Returns 0 or an errno value. */
int executable_find(char *path, size_t room, const char *name);

/* Follows a script to its interpreter, whose name then replaces `path`. That must have room for
 * SCRIPT_LINE bytes. */
#define SCRIPT_LINE 256
enum obstacle executable_inspect(char *path);

/* Words that follow "it". Any number will do. */
const char *obstacle_text(uint64_t obstacle);

#endif
