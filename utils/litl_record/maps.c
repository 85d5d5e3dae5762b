/* Tells libdw of a process's modules. Its own reading of /proc would open every mapped file, and
 * join a library with a view of the same file that lies next to it. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "utils/litl_record/libraries.h"

struct mapped_file {
    char path[PATH_MAX + 16];
    uint64_t start, end;
    bool has_code;
    bool is_within_first_page; /* so that its next segment may map that page again */
};

static bool report_file(Dwfl *dwfl, const struct mapped_file *file)
{
    return !file->has_code || dwfl_report_module(dwfl, file->path, file->start, file->end);
}

static bool add_line(Dwfl *dwfl, pid_t tid, struct mapped_file *file, char *line)
{
    uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
    const char *mode = line + 1;
    uint64_t offset = strtoull(mode + strlen("r-xp"), &line, 16);
    char *path = line + strcspn(line, "/[\n");
    bool is_reported = true;

    path[strcspn(path, "\n")] = '\0';
    if (*path != '/' && strcmp(path, "[vdso]") != 0)
        return true;
    if (strcmp(path, file->path) != 0 || (!offset && !file->is_within_first_page)) {
        is_reported = report_file(dwfl, file);
        *file = (struct mapped_file){.start = start};
        /* The second is the name by which libdw reads it from memory. */
        if (*path == '/')
            snprintf(file->path, sizeof file->path, "%s", path);
        else
            snprintf(file->path, sizeof file->path, "[vdso: %d]", tid);
    }
    file->end = end;
    file->has_code |= mode[2] == 'x';
    if (mode[0] == 'r')
        file->is_within_first_page = offset + end - start <= (uint64_t)getpagesize();
    return is_reported;
}

bool maps_report(Dwfl *dwfl, pid_t tid)
{
    struct mapped_file file = {0};
    char path[64], *line = NULL;
    size_t room = 0;

    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *maps = fopen(path, "re");
    bool is_whole = maps;
    while (is_whole && getline(&line, &room, maps) > 0)
        is_whole = add_line(dwfl, tid, &file, line);
    free(line);
    if (maps)
        fclose(maps);
    return is_whole && report_file(dwfl, &file) && !dwfl_report_end(dwfl, NULL, NULL);
}

#endif
