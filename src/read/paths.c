/* Lists folders and reads lists. */
#include "config.h"

#include "read/paths.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text_file.h"
#include "format/replace.h"
#include "format/side.h"
#include "read/legacy.h"
#include "read/member.h"

static int add_copy(struct paths *paths, const char *path, struct report *report)
{
    char *copy = strdup(path);

    if (copy && vec_push(&paths->names, copy))
        return 0;
    free(copy);
    return report_no_memory(report);
}

bool paths_may_be_companion(const char *path)
{
    return !strcmp(path_ending(path), SIDE_ENDING) || !strcmp(path_ending(path), ".children");
}

int paths_holds_trace(const char *path)
{
    struct source_pool pool = {0};
    struct report ignored = {0};
    struct source *source;
    uint8_t bytes[LEGACY_HEADERS_MAX];
    int result = source_open(&source, &pool, path, &ignored);

    if (result)
        return result;
    size_t size = source_read(source, 0, bytes, sizeof bytes);
    result =
        legacy_recognize(bytes, size) || legacy_refusal(bytes, size) || member_recognize(source);
    source_free(source);
    return result;
}

/* A file that cannot be read might be one, and opening it will say why. */
static bool may_be_trace(const char *path)
{
    return !strcmp(path_ending(path), ".litl") || !strcmp(path_ending(path), ".trace") ||
           paths_holds_trace(path) != 0;
}

static int add_entry(struct paths *paths, const char *folder, const char *name,
                     struct report *report)
{
    struct stat status;
    char *path;
    int result = 0;

    if (name[0] == '.' || paths_may_be_companion(name) || replace_kept_ending(name))
        return 0;
    if (asprintf(&path, "%s%s%s", folder, *path_base(folder) ? "/" : "", name) < 0)
        return report_no_memory(report);
    bool is_there = !stat(path, &status);
    /* One rank that was killed as it started must not cost a job all its traces. */
    if (is_there && S_ISREG(status.st_mode) && !status.st_size)
        report_note(report, "%s: is empty; left it out", path);
    else if (!is_there || (S_ISREG(status.st_mode) && may_be_trace(path)))
        result = add_copy(paths, path, report);
    else if (S_ISDIR(status.st_mode))
        report_note(report, "%s: left out this folder; name it too if it has traces", path);
    else
        report_note(report, "%s: is not a trace; left it out", path);
    free(path);
    return result;
}

static int add_folder(struct paths *paths, const char *folder, struct report *report)
{
    size_t before = paths->names.count;
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort), result = 0;

    if (count < 0)
        return report_failure(report, errno, "%s: cannot list: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (!result)
            result = add_entry(paths, folder, entries[i]->d_name, report);
        free(entries[i]);
    }
    free(entries);
    if (!result && paths->names.count == before)
        return report_failure(report, EISDIR, "%s: is a folder with no traces in it", folder);
    return result;
}

static int add_path(struct paths *paths, const char *path, struct report *report)
{
    struct stat status;

    if (!paths_may_be_companion(path) && !stat(path, &status) && S_ISDIR(status.st_mode))
        return add_folder(paths, path, report);
    return add_copy(paths, path, report);
}

/* Spaces and quotes around a name are part of it only if there is such a file. */
static char *name_in(char *line)
{
    if (!access(line, F_OK))
        return line;
    line = text_trim(line);
    size_t size = strlen(line);
    if (size > 2 && (*line == '"' || *line == '\'') && line[size - 1] == *line &&
        access(line, F_OK)) {
        line[size - 1] = '\0';
        return line + 1;
    }
    return *line == '#' ? line + size : line;
}

static int add_list(struct paths *paths, const char *path, struct report *report)
{
    size_t before = paths->names.count;
    struct text_file list;
    int result = text_file_open(&list, path, report);

    for (char *line; !result && (line = text_file_line(&list));) {
        const char *name = name_in(line);

        if (*name && access(name, F_OK))
            result = report_failure(report, errno, "%s:%zu: %s: cannot open: %s", path, list.line,
                                    name, strerror(errno));
        else if (*name)
            result = add_path(paths, name, report);
    }
    text_file_close(&list);
    if (!result && paths->names.count == before)
        return report_failure(report, EINVAL, "%s: lists no traces; give a path on each line",
                              path);
    return result;
}

/* The length of run.litl in run.litl.children or run.litl.0a1b2c3d.buffers. */
static size_t owner_size(const char *path)
{
    const size_t id_size = strlen(".0a1b2c3d");
    size_t size = (size_t)(path_ending(path) - path);

    return strcmp(path + size, SIDE_ENDING) != 0 ? size : size - MIN(size, id_size);
}

static int drop_companions(struct paths *paths, struct report *report)
{
    struct table traces = {0};
    char **names = paths->names.items;
    size_t kept = 0;
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < paths->names.count; i++)
        has_memory = table_put(
            &traces, hash_bytes(0, names[i], strlen(names[i]) - replace_kept_ending(names[i])),
            paths);
    for (size_t i = 0; i < paths->names.count; i++)
        if (paths_may_be_companion(names[i]) &&
            table_get(&traces, hash_bytes(0, names[i], owner_size(names[i]))))
            free(names[i]);
        else
            names[kept++] = names[i];
    paths->names.count = kept;
    table_free(&traces, NULL);
    return has_memory ? 0 : report_no_memory(report);
}

/* A pattern finds run.litl.old after run.litl, or without it if the new run has fewer ranks. */
static bool is_from_earlier_run(char *path, const struct table *before)
{
    size_t size = strlen(path) - replace_kept_ending(path);

    if (!path[size])
        return false;
    path[size] = '\0';
    bool is_earlier = table_get(before, hash_bytes(0, path, size)) || access(path, F_OK);
    path[size] = KEPT_ENDING[0];
    return is_earlier && !access(path, F_OK);
}

static int drop_kept(struct paths *paths, struct report *report)
{
    struct table before = {0};
    char **names = paths->names.items;
    size_t count = 0, dropped = 0;
    bool has_memory = true, has_current = false, has_kept = false;

    for (size_t i = 0; i < paths->names.count; i++) {
        has_kept |= replace_kept_ending(names[i]) != 0;
        has_current |= !replace_kept_ending(names[i]) && !paths_may_be_companion(names[i]);
    }
    if (!has_kept || !has_current)
        return 0;
    for (size_t i = 0; i < paths->names.count; i++) {
        if (!is_from_earlier_run(names[i], &before)) {
            has_memory &= table_put(&before, hash_string(0, names[i]), paths);
            names[count++] = names[i];
            continue;
        }
        if (!dropped++)
            report_note(report, "%s: is from an earlier run; left out all such files", names[i]);
        free(names[i]);
    }
    paths->names.count = count;
    table_free(&before, NULL);
    return has_memory ? 0 : report_no_memory(report);
}

int paths_expand(struct paths *paths, char *const *arguments, size_t count, struct report *report)
{
    int result = 0;

    for (size_t i = 0; !result && i < count; i++)
        result = arguments[i][0] == '@' && access(arguments[i], F_OK)
                     ? add_list(paths, arguments[i] + 1, report)
                     : add_path(paths, arguments[i], report);
    if (!result)
        result = drop_companions(paths, report);
    return result ? result : drop_kept(paths, report);
}

void paths_free(struct paths *paths)
{
    for (size_t i = 0; i < paths->names.count; i++)
        free(paths->names.items[i]);
    free(paths->names.items);
    memset(paths, 0, sizeof *paths);
}
