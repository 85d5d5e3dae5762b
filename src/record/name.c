/* Builds file names without allocating. */
#include "config.h"

#include "record/name.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "base/path.h"

int64_t name_rank(void)
{
    /* Slurm's comes last: mpirun inside a job passes the job's own value to every rank. */
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "SLURM_PROCID"};
    uint64_t rank;

    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);

        if (value && parse_number(value, &rank) && rank <= UINT32_MAX)
            return (int64_t)rank;
    }
    return -1;
}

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

static bool append_expanded(char *path, const char *pattern)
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
            int64_t value = letter == 'p' ? getpid() : name_rank();

            snprintf(number, sizeof number, "%lld", (long long)MAX(value, 0));
            text = number;
        }
        if (!(text ? append(path, text, strlen(text)) : append(path, pattern, 1)))
            return false;
        pattern += text != NULL;
    }
    return true;
}

bool name_expand(char *path, const char *pattern)
{
    path[0] = '\0';
    return append_expanded(path, pattern);
}

bool name_resolve(char *path, const char *pattern)
{
    start_in_working_folder(path, pattern);
    return append_expanded(path, pattern);
}

bool name_derive(char *path, const char *from, const char *folder, unsigned attempt)
{
    const char *base = path_base(from), *ending = path_ending(from);
    char mark[32];

    snprintf(mark, sizeof mark, attempt ? ".%ld-%u" : ".%ld", (long)getpid(), attempt);
    path[0] = '\0';
    return (*folder ? append(path, folder, strlen(folder)) && append(path, "/", 1)
                    : append(path, from, (size_t)(base - from))) &&
           append(path, base, MIN((size_t)(ending - base), 200)) &&
           append(path, mark, strlen(mark)) && append(path, ending, MIN(strlen(ending), 20));
}
