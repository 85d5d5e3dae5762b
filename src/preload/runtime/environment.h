/* The environment of the programs that this one starts. A vfork child may call all but the first.
 */
#ifndef PRELOAD_RUNTIME_ENVIRONMENT_H
#define PRELOAD_RUNTIME_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Keeps the variables that children need, in case the program drops them. */
void environment_remember(void);

/* Whether this process can still read our library. It changes errno. */
bool environment_can_preload(void);

/* Whether they are those of a command under another litl_record than ours. */
bool environment_is_of_other_run(char *const *entries);

/* The bytes that environment_adapt needs; 0 if the entries are right as they are. */
#define ENVIRONMENT_TOO_LONG SIZE_MAX
size_t environment_room(char *const *entries, bool is_traced);

/* A copy that has all that the recorder needs, or else preloads none of our libraries. */
char *const *environment_adapt(char *const *given, bool is_traced, void *room);

struct script {
    char *text;
    size_t size;
};

/* A shell script that exports the entries that were not given, and then runs the command. The text
 * is null if it would be too long. */
struct script script_for(const char *command, char *const *given, char *const *entries);
void script_free(const struct script *script);

#pragma GCC visibility pop

#endif
