/* Builds file names without allocating. */
#include "config.h"

#include "base/name.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/path.h"
#include "base/rank.h"

enum { STEM_MAX = 200, ENDING_MAX = 20 }; /* of a derived name */

static bool append(char *path, const char *text, size_t size)
{
    size_t used = strlen(path);

    if (size >= PATH_MAX - used)
        return false;
    memcpy(path + used, text, size);
    path[used + size] = '\0';
    return true;
}

static void start_in_working_folder(char *path, const char *name)
{
    if (name[0] == '/' || !getcwd(path, PATH_MAX - 1) || path[0] != '/')
        path[0] = '\0';
    else if (path[1])
        append(path, "/", 1);
}

bool name_anchor(char *absolute_pattern, const char *pattern)
{
    start_in_working_folder(absolute_pattern, pattern);
    /* A percent sign in the folder's own name is no placeholder. */
    for (char *at = absolute_pattern; (at = strchr(at, '%')); at += 2) {
        if (strlen(absolute_pattern) + 1 >= PATH_MAX)
            return false;
        memmove(at + 1, at, strlen(at) + 1);
    }
    return append(absolute_pattern, pattern, strlen(pattern));
}

static bool append_expanded(char *path, const char *pattern, int64_t rank)
{
    struct utsname system;
    char number[24];

    for (; *pattern; pattern++) {
        const char *text = NULL;
        int letter = pattern[0] == '%' ? pattern[1] : 0;

        if (letter == '%') {
            text = "%";
        } else if (letter == 'h') {
            text = uname(&system) ? "unknown" : system.nodename;
        } else if (letter == 'p' || letter == 'r') {
            int64_t value = letter == 'p' ? getpid() : rank;

            snprintf(number, sizeof number, "%lld", (long long)MAX(value, 0));
            text = number;
        }
        if (!(text ? append(path, text, strlen(text)) : append(path, pattern, 1)))
            return false;
        pattern += text != NULL;
    }
    return true;
}

bool name_expand_as(char *path, const char *pattern, int64_t rank)
{
    path[0] = '\0';
    return append_expanded(path, pattern, rank);
}

bool name_expand(char *path, const char *pattern)
{
    return name_expand_as(path, pattern, rank_of_process());
}

bool name_resolve(char *path, const char *pattern)
{
    start_in_working_folder(path, pattern);
    return append_expanded(path, pattern, rank_of_process());
}

bool name_has(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

bool name_for_ranks(char *new_pattern, const char *pattern)
{
    const char *ending = path_ending(pattern);
    const char *mark = name_has(pattern, 'r') || name_has(pattern, 'p') ? "" : ".r%r";

    if (strchr(ending, '%'))
        ending += strlen(ending);
    new_pattern[0] = '\0';
    return append(new_pattern, pattern, (size_t)(ending - pattern)) &&
           append(new_pattern, mark, strlen(mark)) && append(new_pattern, ending, strlen(ending));
}

bool name_derive(char *path, const char *from, const char *folder, unsigned attempt)
{
    const char *base = path_base(from), *ending = path_ending(from);
    char mark[32];

    snprintf(mark, sizeof mark, attempt ? ".%ld-%u" : ".%ld", (long)getpid(), attempt);
    path[0] = '\0';
    return (*folder ? append(path, folder, strlen(folder)) && append(path, "/", 1)
                    : append(path, from, (size_t)(base - from))) &&
           append(path, base, MIN((size_t)(ending - base), STEM_MAX)) &&
           append(path, mark, strlen(mark)) &&
           append(path, ending, MIN(strlen(ending), ENDING_MAX));
}

bool name_is_derived(const char *base, const char *from)
{
    const char *ending = path_ending(from);
    size_t stem = MIN((size_t)(ending - path_base(from)), STEM_MAX);

    if (strncmp(base, path_base(from), stem) != 0 || base[stem] != '.')
        return false;
    size_t digits = strspn(base + stem + 1, "0123456789-");
    return digits && !strncmp(base + stem + 1 + digits, ending, ENDING_MAX);
}
