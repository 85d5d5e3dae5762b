/* Keeps recording in the programs that this one starts, and tells the journal of each.
 *
 * The exec hooks may run in a vfork child, so they use only the stack. */
#include "config.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "preload/runtime/attachment.h"
#include "preload/runtime/children.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/exec_check.h"
#include "preload/runtime/journal.h"
#include "preload/runtime/lookup.h"
#include "preload/runtime/runtime.h"
#include "preload/runtime/tracer.h"
#include "preload/runtime/user_signals.h"

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 34
int execveat(int folder, const char *path, char *const arguments[], char *const entries[],
             int flags);
#endif

void children_start(bool is_recorded)
{
    environment_remember();
    upcoming_start(is_recorded);
    journal_start(is_recorded);
}

enum way { EXECV, EXECVP, EXECVE, EXECVPE, FEXECVE, EXECVEAT, SPAWN, SPAWNP };

struct call {
    enum way way;
    const char *path;
    char *const *arguments, *const *entries;
    int folder, flags; /* of fexecve and execveat */
    pid_t *child;      /* this and what follows, of posix_spawn */
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int exec_at(const struct call *call, char *const *entries)
{
    __typeof__(execveat) *next = NEXT_OF(execveat);

    if (next)
        return next(call->folder, call->path, call->arguments, entries, call->flags);
#ifdef SYS_execveat
    return (int)syscall(SYS_execveat, call->folder, call->path, call->arguments, entries,
                        call->flags);
#else
    errno = ENOSYS;
    return -1;
#endif
}

/* Another library's wrapper of the same function hears the call, unless it takes no environment and
 * ours must differ. */
static int pass_on_exec(const struct call *call, char *const *entries)
{
    bool searches = call->way == EXECVP || call->way == EXECVPE;

    if (call->way == FEXECVE)
        return NEXT_OF(fexecve)(call->folder, call->arguments, entries);
    if (call->way == EXECVEAT)
        return exec_at(call, entries);
    if (call->way <= EXECVP && entries == call->entries)
        return (searches ? NEXT_OF(execvp) : NEXT_OF(execv))(call->path, call->arguments);
    return (searches ? NEXT_OF(execvpe) : NEXT_OF(execve))(call->path, call->arguments, entries);
}

static int attempt_exec(const struct call *call, char *const *entries, struct upcoming *program)
{
    unsigned waiting = tracers_before_exec();
    struct user_signals signals = {0};

    upcoming_before_exec(program);
    if (program->obstacle != OBSTACLE_MISSING)
        user_signals_ignore(&signals);
    int result = pass_on_exec(call, entries);
    user_signals_restore(&signals);
    upcoming_after_exec(program);
    tracers_after_failed_exec(waiting);
    return result;
}

static int attempt_spawn(const struct call *call, char *const *entries, struct upcoming *program)
{
    pid_t own, *child = call->child ? call->child : &own;
    int errnum = (call->way == SPAWNP ? NEXT_OF(posix_spawnp) : NEXT_OF(posix_spawn))(
        child, call->path, call->actions, call->attributes, call->arguments, entries);

    if (!errnum)
        upcoming_note_child(program, *child);
    return errnum;
}

/* A macro, since the new entries lie in the caller's frame. */
#define ADAPT(entries, program)                                              \
    do {                                                                     \
        bool is_traced = upcoming_takes_preload(program);                    \
        size_t room = environment_room(entries, is_traced);                  \
        if (room == ENVIRONMENT_TOO_LONG)                                    \
            upcoming_add_obstacle(program, OBSTACLE_ENVIRONMENT);            \
        else if (room)                                                       \
            (entries) = environment_adapt(entries, is_traced, alloca(room)); \
    } while (0)

static int run(const struct call *call)
{
    bool is_spawn = call->way >= SPAWN, has_folder = call->way == FEXECVE || call->way == EXECVEAT;
    __typeof__(attempt_exec) *attempt = is_spawn ? attempt_spawn : attempt_exec;
    char *const *entries = call->entries;
    struct upcoming program;

    (void)runtime_is_ready();
    if (runtime.is_late && !is_spawn) {
        attachment_end(ATTACH_CALLED_EXEC);
        return pass_on_exec(call, entries);
    }
    upcoming_inspect(&program, has_folder ? call->folder : AT_FDCWD, call->path,
                     call->way == EXECVP || call->way == EXECVPE || call->way == SPAWNP);
    if (environment_is_of_other_run(entries))
        upcoming_add_obstacle(&program, OBSTACLE_OTHER_RUN);
    ADAPT(entries, &program);
    int result = attempt(call, entries, &program);
    if (entries == call->entries || (is_spawn ? result : errno) != E2BIG)
        return result;
    /* It may be our variables that do not fit. */
    upcoming_add_obstacle(&program, OBSTACLE_ENVIRONMENT);
    return attempt(call, call->entries, &program);
}

static int run_plain(enum way way, const char *path, char *const *arguments, char *const *entries)
{
    return run(
        &(struct call){.way = way, .path = path, .arguments = arguments, .entries = entries});
}

LITL_API int execve(const char *path, char *const arguments[], char *const entries[])
{
    return run_plain(EXECVE, path, arguments, entries);
}

LITL_API int execvpe(const char *file, char *const arguments[], char *const entries[])
{
    return run_plain(EXECVPE, file, arguments, entries);
}

LITL_API int execv(const char *path, char *const arguments[])
{
    return run_plain(EXECV, path, arguments, environ);
}

LITL_API int execvp(const char *file, char *const arguments[])
{
    return run_plain(EXECVP, file, arguments, environ);
}

LITL_API int fexecve(int fd, char *const arguments[], char *const entries[])
{
    return run(&(struct call){FEXECVE, "", arguments, entries, .folder = fd});
}

LITL_API int execveat(int folder, const char *path, char *const arguments[], char *const entries[],
                      int flags)
{
    return run(
        &(struct call){EXECVEAT, path, arguments, entries, .folder = folder, .flags = flags});
}

static int run_list(enum way way, const char *path, const char *first, va_list list)
{
    size_t count = 1;
    va_list copy;

    va_copy(copy, list);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    return run_plain(way, path, arguments, way == EXECVE ? va_arg(list, char *const *) : environ);
}

#define LIST_HOOK(name, way)                                    \
    LITL_API int name(const char *path, const char *first, ...) \
    {                                                           \
        va_list list;                                           \
        va_start(list, first);                                  \
        int result = run_list(way, path, first, list);          \
        va_end(list);                                           \
        return result;                                          \
    }
LIST_HOOK(execl, EXECV)
LIST_HOOK(execlp, EXECVP)
LIST_HOOK(execle, EXECVE)

#define SPAWN_HOOK(name, way)                                                              \
    LITL_API int name(                                                                     \
        pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,      \
        const posix_spawnattr_t *settings, char *const arguments[], char *const entries[]) \
    {                                                                                      \
        return run(&(struct call){way, path, arguments, entries, .child = pid,             \
                                  .actions = file_actions, .attributes = settings});       \
    }
SPAWN_HOOK(posix_spawn, SPAWN)
SPAWN_HOOK(posix_spawnp, SPAWNP)

/* system and popen take `environ` past our hooks, and changing that would disturb other threads.
 * So their shell gets a script that sets what is missing and starts the command's shell. The text
 * is null if the command can stay as it is. */
static struct script prepare_shell(const char *command, struct upcoming *shell)
{
    char *const *given = environ, *const *entries = given;
    struct script script = {0};

    (void)runtime_is_ready();
    upcoming_inspect(shell, AT_FDCWD, _PATH_BSHELL, false);
    if (upcoming_takes_preload(shell))
        ADAPT(entries, shell);
    if (command && entries != given && !(script = script_for(command, given, entries)).text)
        upcoming_add_obstacle(shell, OBSTACLE_ENVIRONMENT);
    return script;
}

/* The shell is announced first, since this process may not live to see it end. */
LITL_API int system(const char *command)
{
    struct upcoming shell;
    __attribute__((cleanup(script_free))) const struct script script =
        prepare_shell(command, &shell);

    if (!command)
        return NEXT_OF(system)(NULL);
    upcoming_note_child(&shell, 0);
    waits_begin();
    int status = NEXT_OF(system)(script.text ? script.text : command);
    waits_end(status < 0 ? -1 : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0, 0);
    if (status < 0)
        upcoming_retract(&shell);
    return status;
}

LITL_API FILE *popen(const char *command, const char *mode)
{
    struct upcoming shell;
    __attribute__((cleanup(script_free))) const struct script script =
        prepare_shell(command, &shell);
    FILE *stream = NEXT_OF(popen)(script.text ? script.text : command, mode);

    if (stream)
        upcoming_note_child(&shell, 0);
    return stream;
}

/* The C library starts a shell for each command in the words, past our hooks, with `environ`. */
LITL_API int wordexp(const char *words, wordexp_t *expansion, int flags)
{
    struct upcoming shell;

    if (!(flags & WRDE_NOCMD) && (strchr(words, '`') || strstr(words, "$("))) {
        __attribute__((cleanup(script_free))) const struct script script =
            prepare_shell("", &shell);

        if (script.text)
            upcoming_add_obstacle(&shell, OBSTACLE_ENVIRONMENT);
        if (shell.obstacle)
            upcoming_note_child(&shell, 0);
    }
    return NEXT_OF(wordexp)(words, expansion, flags);
}
