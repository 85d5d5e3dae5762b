/* Keeps recording in the programs that this one starts with an environment of its own.
 *
 * The exec hooks may run in a vfork child, so they use only the stack. */
#include "config.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "alloc/alloc.h"
#include "base/path.h"
#include "record/preload.h"
#include "snapshot/snapshot.h"

#define PRELOAD "LD_PRELOAD="
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_KEPT 64
#define MAX_ENTRIES 16384 /* a longer environment is passed on as it is */

static struct {
    const char *entries[MAX_KEPT];
    size_t count;
    const char *library;  /* our own entry of LD_PRELOAD */
    const char *recorder; /* that of liblitl; empty if it has none */
    char first_pid[64];
    char text[32 << 10];
    size_t used;
} kept;

typedef int exec_fn(const char *, char *const[], char *const[]);
typedef int spawn_fn(pid_t *, const char *, const posix_spawn_file_actions_t *,
                     const posix_spawnattr_t *, char *const[], char *const[]);
static struct {
    exec_fn *execve, *execvpe;
    int (*fexecve)(int, char *const[], char *const[]);
    int (*execveat)(int, const char *, char *const[], char *const[], int);
    spawn_fn *posix_spawn, *posix_spawnp;
    int (*system)(const char *);
    FILE *(*popen)(const char *, const char *);
} next;

static const char *keep_text(const char *text)
{
    size_t size = strlen(text) + 1;

    if (size > sizeof kept.text - kept.used)
        return NULL;
    kept.used += size;
    return memcpy(kept.text + kept.used - size, text, size);
}

static void keep_entry(const char *entry)
{
    if (kept.count < MAX_KEPT && (kept.entries[kept.count] = keep_text(entry)))
        kept.count++;
}

static bool is_read_by_recorder(const char *entry)
{
    static const char *const starts[] = {
        "BUFFER_",          "CHECK_STACKS=",  "CHILDREN=",      "COMPRESS=",      "DEPTH=",
        "EVENT_STACKS=",    "FREE_STACKS=",   "MPI_TIMEOUT=",   "OUTPUT=",        "PAUSED=",
        "PORTABLE=",        "RANKS=",         "RECORD_",        "SAMPLE=",        "SNAPSHOT=",
        "SNAPSHOT_SIGNAL=", "THREAD_SAFETY=", "TID_RECORDING=", "TIMING_METHOD=", "TOGGLE_SIGNAL=",
        "TOPOLOGY="};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncmp(entry + strlen("LITL_"), starts[i], strlen(starts[i])))
            return true;
    return false;
}

static void keep_variables(bool of_recorder)
{
    for (char **entry = environ; *entry; entry++)
        if (!strncmp(*entry, "LITL_", 5) && (*entry)[strspn(*entry, NAME_LETTERS)] == '=' &&
            is_read_by_recorder(*entry) == of_recorder)
            keep_entry(*entry);
}

static void resolve(void)
{
    *(void **)&next.execvpe = alloc_find_next("execvpe");
    *(void **)&next.fexecve = alloc_find_next("fexecve");
    *(void **)&next.posix_spawn = alloc_find_next("posix_spawn");
    *(void **)&next.posix_spawnp = alloc_find_next("posix_spawnp");
    *(void **)&next.execveat = alloc_find_next("execveat");
    *(void **)&next.system = alloc_find_next("system");
    *(void **)&next.popen = alloc_find_next("popen");
    *(void **)&next.execve = alloc_find_next("execve");
}

static void keep_libraries(void)
{
    const char *preload = getenv("LD_PRELOAD");
    Dl_info info;

    if (!preload || !dladdr((void *)resolve, &info))
        return;
    kept.library = keep_text(info.dli_fname);
    if (dladdr(&litl_private_services_, &info) && strstr(preload, info.dli_fname))
        kept.recorder = keep_text(info.dli_fname);
    if (!kept.recorder)
        kept.recorder = "";
}

/* Room is limited, so what recording needs comes first. */
void children_remember_environment(void)
{
    resolve();
    keep_libraries();
    if (!getenv(FIRST_PID_VARIABLE)) {
        snprintf(kept.first_pid, sizeof kept.first_pid, FIRST_PID_VARIABLE "=%ld", (long)getpid());
        keep_entry(kept.first_pid);
    }
    keep_variables(true);
    keep_variables(false);
}

static size_t count_entries(char *const *entries)
{
    size_t count = 0;

    while (entries && entries[count])
        count++;
    return count;
}

/* Not by putenv, whose allocation would pass for the program's. */
void children_mark_first_process(void)
{
    size_t count = count_entries(environ);
    char **entries = kept.first_pid[0] ? alloc_pages((count + 2) * sizeof *entries) : NULL;

    if (!entries)
        return;
    for (size_t i = 0; i < count; i++)
        entries[i] = environ[i];
    entries[count] = kept.first_pid;
    environ = entries;
}

/* The index of the entry with the same name, or `count`. */
static size_t find_entry(char *const *entries, size_t count, const char *like)
{
    size_t at = 0;

    while (at < count && strncmp(entries[at], like, strcspn(like, "=") + 1) != 0)
        at++;
    return at;
}

/* How much stack restore() needs; 0 if nothing is missing. */
static size_t room_to_restore(char *const *entries)
{
    size_t count = count_entries(entries), preload = find_entry(entries, count, PRELOAD);
    const char *old = preload < count ? entries[preload] : "";
    bool is_whole = kept.library && strstr(old, path_base(kept.library));

    for (size_t i = 0; is_whole && i < kept.count; i++)
        is_whole = find_entry(entries, count, kept.entries[i]) < count;
    if (is_whole || !kept.library || count > MAX_ENTRIES)
        return 0;
    return (count + kept.count + 2) * sizeof(char *) + strlen(old) + strlen(kept.library) +
           strlen(kept.recorder) + sizeof PRELOAD + 2;
}

static char *const *restore(char *const *given, void *room)
{
    size_t count = count_entries(given);
    char **entries = room, *text = (char *)(entries + count + kept.count + 2);

    for (size_t i = 0; i < count; i++)
        entries[i] = given[i];
    for (size_t i = 0; i < kept.count; i++)
        if (find_entry(entries, count, kept.entries[i]) == count)
            entries[count++] = (char *)kept.entries[i];
    size_t preload = find_entry(entries, count, PRELOAD);
    const char *others = preload < count ? entries[preload] + strlen(PRELOAD) : "";
    if (!strstr(others, path_base(kept.library))) {
        char *end = stpcpy(stpcpy(text, PRELOAD), kept.library);

        end = stpcpy(stpcpy(end, *kept.recorder ? ":" : ""), kept.recorder);
        stpcpy(stpcpy(end, *others ? ":" : ""), others);
        entries[preload] = text;
        count += preload == count;
    }
    entries[count] = NULL;
    return entries;
}

#define RESTORE(entries)                                \
    do {                                                \
        if (!alloc_is_ready() || !next.execve)          \
            resolve();                                  \
        size_t room = room_to_restore(entries);         \
        if (room)                                       \
            (entries) = restore(entries, alloca(room)); \
    } while (0)

#define RETURN_EXEC(call)                       \
    do {                                        \
        bool is_moving = snapshot_begin_exec(); \
        int result = (call);                    \
        if (is_moving)                          \
            snapshot_end_move();                \
        return result;                          \
    } while (0)

static int run(bool searches, const char *path, char *const arguments[], char *const *entries)
{
    RESTORE(entries);
    RETURN_EXEC((searches ? next.execvpe : next.execve)(path, arguments, entries));
}

LITL_API int execve(const char *path, char *const arguments[], char *const entries[])
{
    return run(false, path, arguments, entries);
}

LITL_API int execvpe(const char *file, char *const arguments[], char *const entries[])
{
    return run(true, file, arguments, entries);
}

LITL_API int execv(const char *path, char *const arguments[])
{
    return run(false, path, arguments, environ);
}

LITL_API int execvp(const char *file, char *const arguments[])
{
    return run(true, file, arguments, environ);
}

LITL_API int fexecve(int fd, char *const arguments[], char *const entries[])
{
    RESTORE(entries);
    RETURN_EXEC(next.fexecve(fd, arguments, entries));
}

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 34
int execveat(int folder, const char *path, char *const arguments[], char *const entries[],
             int flags);
#endif

LITL_API int execveat(int folder, const char *path, char *const arguments[], char *const entries[],
                      int flags)
{
    RESTORE(entries);
    RETURN_EXEC(next.execveat
                    ? next.execveat(folder, path, arguments, entries, flags)
                    : (int)syscall(SYS_execveat, folder, path, arguments, entries, flags));
}

static int run_list(bool searches, bool has_environment, const char *path, const char *first,
                    va_list list)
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
    return run(searches, path, arguments, has_environment ? va_arg(list, char *const *) : environ);
}

#define LIST_HOOK(name, searches, has_environment)                           \
    LITL_API int name(const char *path, const char *first, ...)              \
    {                                                                        \
        va_list list;                                                        \
        va_start(list, first);                                               \
        int result = run_list(searches, has_environment, path, first, list); \
        va_end(list);                                                        \
        return result;                                                       \
    }
LIST_HOOK(execl, false, false)
LIST_HOOK(execlp, true, false)
LIST_HOOK(execle, false, true)

#define SPAWN_HOOK(name)                                                                       \
    LITL_API int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],            \
                      char *const entries[])                                                   \
    {                                                                                          \
        RESTORE(entries);                                                                      \
        return next.name(pid, path, actions, attributes, arguments, entries);                  \
    }
SPAWN_HOOK(posix_spawn)
SPAWN_HOOK(posix_spawnp)

/* Writes at most 4 bytes for each of the text's, and 3 more. */
static char *put_quoted(char *to, const char *text)
{
    *to++ = '\'';
    for (; *text; text++)
        if (*text == '\'')
            to = stpcpy(to, "'\\''");
        else
            *to++ = *text;
    return stpcpy(to, "'");
}

struct script {
    char *text;
    size_t size;
};

static void script_free(const struct script *script)
{
    alloc_free_pages(script->text, script->size);
}

/* system and popen take `environ` past our hooks, and changing that would disturb other threads.
 * So their shell gets a script that sets what is missing and starts the command's shell. The text
 * is null if the command can stay as it is. */
static struct script script_for(const char *command)
{
    const size_t longest_argument = 128 << 10;
    char *const *given = environ, *const *entries = given;
    struct script script = {0};

    RESTORE(entries);
    if (!command || entries == given)
        return script;
    size_t count = count_entries(given);
    script.size = 4 * strlen(command) + 64;
    for (size_t i = 0; entries[i]; i++)
        script.size += 4 * strlen(entries[i]) + 4;
    if (!(script.text = alloc_pages(script.size)))
        return script;
    char *to = stpcpy(script.text, "export");
    for (size_t i = 0; entries[i]; i++)
        if (i >= count || entries[i] != given[i])
            to = put_quoted(stpcpy(to, " "), entries[i]);
    to = stpcpy(put_quoted(stpcpy(to, "; exec " _PATH_BSHELL " -c "), command), " sh");
    if ((size_t)(to - script.text) < longest_argument)
        return script;
    script_free(&script);
    return (struct script){0};
}

LITL_API int system(const char *command)
{
    __attribute__((cleanup(script_free))) const struct script script = script_for(command);

    return next.system(script.text ? script.text : command);
}

LITL_API FILE *popen(const char *command, const char *mode)
{
    __attribute__((cleanup(script_free))) const struct script script = script_for(command);

    return next.popen(script.text ? script.text : command, mode);
}
