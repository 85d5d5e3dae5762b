/* Puts the recorder's variables back into the environment of a program that this one starts, or
 * takes its libraries out. */
#include "config.h"

#include "preload/runtime/environment.h"

#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "preload/runtime/children.h"
#include "preload/runtime/libc.h"
#include "preload/runtime/preload_list.h"
#include "preload/runtime/runtime.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define MAX_KEPT 64
#define MAX_ENTRIES 16384 /* more would take too much of the stack */

static struct {
    const char *entries[MAX_KEPT];
    size_t count;
    const char *libraries[OWN_LIBRARY_COUNT]; /* the paths of those that are preloaded */
    unsigned preloaded;                       /* a bit for each of them */
    size_t libraries_size;                    /* with a colon after each */
    char first_pid[64];
    char text[32 << 10];
    size_t used;
} kept;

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
        "BUFFER_",        "COMPRESS=",      "MPI_EVERY_RANK=", "OUTPUT=",  "PORTABLE=",
        "RANKS=",         "RECORD_",        "RING=",           "SUMMARY=", "THREAD_SAFETY=",
        "TID_RECORDING=", "TIMING_METHOD=", "TOPOLOGY="};

    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const char *rest = text_after(entry, option_rules[i].variable);

        if (rest && *rest == '=')
            return true;
    }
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

/* By the loader's names for them, which need no search path. */
static void keep_libraries(void)
{
    const char *preload = getenv("LD_PRELOAD");

    if (!preload)
        return;
    unsigned wanted = preload_list_find_ours(preload) | 1u << OWN_RUNTIME;
    for (const struct link_map *map = libc_first_module(); map && kept.preloaded != wanted;
         map = map->l_next) {
        enum own_library library =
            map->l_ld == _DYNAMIC ? OWN_RUNTIME : own_library_named(path_base(map->l_name));

        if (wanted & ~kept.preloaded & 1u << library &&
            (kept.libraries[library] = keep_text(map->l_name))) {
            kept.preloaded |= 1u << library;
            kept.libraries_size += strlen(map->l_name) + 1;
        }
    }
}

/* Those of `kept.preloaded` that a value of LD_PRELOAD has. The runtime may have been renamed. */
static unsigned libraries_in(const char *preload)
{
    unsigned found = preload_list_find_ours(preload);

    if (strstr(preload, path_base(kept.libraries[OWN_RUNTIME])))
        found |= 1u << OWN_RUNTIME;
    return found & kept.preloaded;
}

/* Room is limited, so what recording needs comes first. */
void environment_remember(void)
{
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
    char **entries = kept.first_pid[0] ? runtime_pages((count + 2) * sizeof *entries) : NULL;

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

bool environment_can_preload(void)
{
    return !kept.libraries[OWN_RUNTIME] || !access(kept.libraries[OWN_RUNTIME], R_OK);
}

bool environment_is_of_other_run(char *const *entries)
{
    static const char name[] = RECORD_FOLDER_VARIABLE "=";
    size_t count = count_entries(entries), theirs = find_entry(entries, count, name),
           ours = find_entry((char *const *)kept.entries, kept.count, name);

    return theirs < count && ours < kept.count && strcmp(entries[theirs], kept.entries[ours]) != 0;
}

size_t environment_room(char *const *entries, bool is_traced)
{
    size_t count = count_entries(entries), preload = find_entry(entries, count, PRELOAD);
    const char *old = preload < count ? entries[preload] + strlen(PRELOAD) : "";

    if (!kept.libraries[OWN_RUNTIME])
        return 0;
    bool is_right = libraries_in(old) == (is_traced ? kept.preloaded : 0);
    for (size_t i = 0; is_traced && is_right && i < kept.count; i++)
        is_right = find_entry(entries, count, kept.entries[i]) < count;
    if (is_right)
        return 0;
    if (count > MAX_ENTRIES)
        return ENVIRONMENT_TOO_LONG;
    return (count + kept.count + 2) * sizeof(char *) + strlen(old) + kept.libraries_size +
           sizeof PRELOAD;
}

char *const *environment_adapt(char *const *given, bool is_traced, void *room)
{
    size_t count = count_entries(given);
    char **entries = room, *text = (char *)(entries + count + kept.count + 2);

    for (size_t i = 0; i < count; i++)
        entries[i] = given[i];
    for (size_t i = 0; is_traced && i < kept.count; i++)
        if (find_entry(entries, count, kept.entries[i]) == count)
            entries[count++] = (char *)kept.entries[i];
    size_t preload = find_entry(entries, count, PRELOAD);
    const char *others = preload < count ? entries[preload] + strlen(PRELOAD) : "";
    unsigned missing = kept.preloaded & ~libraries_in(others);
    if (!is_traced) {
        stpcpy(stpcpy(text, PRELOAD), others);
        preload_list_remove_ours(text + strlen(PRELOAD));
        entries[preload] = text;
    } else if (missing) {
        char *end = stpcpy(text, PRELOAD);

        for (unsigned i = 0; i < OWN_LIBRARY_COUNT; i++)
            if (missing & 1u << i)
                end = stpcpy(stpcpy(end, kept.libraries[i]), ":");
        stpcpy(end - !*others, others);
        entries[preload] = text;
        count += preload == count;
    }
    entries[count] = NULL;
    return entries;
}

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

void script_free(const struct script *script)
{
    runtime_free_pages(script->text, script->size);
}

struct script script_for(const char *command, char *const *given, char *const *entries)
{
    const size_t longest_argument = 128 << 10;
    struct script script = {0};
    size_t count = count_entries(given);
    script.size = 4 * strlen(command) + 64;
    for (size_t i = 0; entries[i]; i++)
        script.size += 4 * strlen(entries[i]) + 4;
    if (!(script.text = runtime_pages(script.size)))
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
