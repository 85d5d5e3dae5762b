/* Loads a journal's records, and pairs each exec with what became of it. */
#include "config.h"

#include "read/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/executable.h"
#include "base/table.h"

static bool load(struct journal *journal, const char *folder)
{
    char path[PATH_MAX];
    struct stat status;
    int fd = snprintf(path, sizeof path, "%s/" JOURNAL_NAME, folder) < PATH_MAX
                 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;

    if (fd < 0)
        return true;
    size_t size = !fstat(fd, &status) && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    bool has_memory = vec_reserve(&journal->bytes, size);
    for (ssize_t count; has_memory && journal->bytes.count < size &&
                        (count = read(fd, journal->bytes.items + journal->bytes.count,
                                      size - journal->bytes.count)) > 0;)
        journal->bytes.count += (size_t)count;
    close(fd);
    return has_memory;
}

/* A write may have been cut short, so a record may start at any byte. */
static bool parse(struct journal *journal)
{
    const char *bytes = journal->bytes.items;
    size_t size = journal->bytes.count;
    struct journal_record record;

    if (size >= sizeof(struct journal_reserve))
        memcpy(&journal->lost, bytes + offsetof(struct journal_reserve, lost),
               sizeof journal->lost);
    for (size_t at = 0; at + JOURNAL_HEAD_SIZE <= size; at++) {
        memcpy(&record, bytes + at, JOURNAL_HEAD_SIZE);
        if (record.size < JOURNAL_HEAD_SIZE || record.size > MIN(size - at, sizeof record) ||
            record.check != journal_check(&record, bytes + at + JOURNAL_HEAD_SIZE))
            continue;
        if (!vec_push(&journal->entries,
                      (struct journal_entry){record.type, record.pid, record.parent, record.number,
                                             record.append_error, record.time, record.peak,
                                             .text = bytes + at + JOURNAL_HEAD_SIZE,
                                             .text_size = (int)(record.size - JOURNAL_HEAD_SIZE)}))
            return false;
        at += record.size - 1u;
    }
    return true;
}

static int compare_times(const void *a, const void *b)
{
    const struct journal_entry *first = a, *second = b;

    return first->time != second->time ? COMPARE(first->time, second->time)
                                       : COMPARE(first->text, second->text);
}

/* The latest exec of that pid whose fate is not known yet. Hosts and namespaces may share pids. */
static struct journal_entry *find_pending(const struct table *latest, uint32_t pid)
{
    struct journal_entry *exec = table_get(latest, pid);

    while (exec && (exec->is_settled || exec->end))
        exec = exec->earlier_pending;
    return exec;
}

static void match_with_exec(const struct table *latest, struct journal_entry *entry)
{
    struct journal_entry *exec = find_pending(latest, entry->pid);

    /* A program that nobody announced by its pid is the shell of system or popen. */
    if (!exec && entry->type == JOURNAL_STARTED)
        exec = find_pending(latest, 0);
    if (!exec)
        return;
    if (entry->type == JOURNAL_SANITIZED) {
        exec->number = OBSTACLE_SANITIZER;
    } else if (entry->type == JOURNAL_ENDED && entry->pid) {
        exec->end = entry;
    } else if (entry->type == JOURNAL_EXEC_FAILED) {
        exec->is_settled = true;
    } else if (entry->type == JOURNAL_STARTED) {
        /* After a static program, this is one that it has run in its turn. */
        exec->is_settled = exec->number != OBSTACLE_STATIC && exec->number != OBSTACLE_SANITIZER;
        exec->end = entry;
        entry->exec = exec;
    }
}

static bool match_all(struct journal *journal)
{
    struct table latest = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < journal->entries.count; i++) {
        struct journal_entry *entry = &journal->entries.items[i];

        if (entry->type == JOURNAL_EXEC) {
            entry->earlier_pending = find_pending(&latest, entry->pid);
            has_memory = table_put(&latest, entry->pid, entry);
        } else {
            match_with_exec(&latest, entry);
        }
    }
    table_free(&latest, NULL);
    return has_memory;
}

bool journal_read(struct journal *journal, const char *folder)
{
    if (!load(journal, folder) || !parse(journal))
        return false;
    vec_sort(&journal->entries, compare_times);
    return match_all(journal);
}

void journal_free(struct journal *journal)
{
    free(journal->bytes.items);
    free(journal->entries.items);
}

const struct journal_entry *journal_find(const struct journal *journal, enum journal_type type,
                                         uint32_t pid)
{
    for (size_t i = 0; i < journal->entries.count; i++)
        if (journal->entries.items[i].type == type && journal->entries.items[i].pid == pid)
            return &journal->entries.items[i];
    return NULL;
}
