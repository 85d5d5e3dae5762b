/* Turns a run's journal into the outcomes of its processes. */
#include "config.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/executable.h"
#include "read/journal.h"
#include "read/memory_outcome.h"
#include "read/trace_set.h"

#define UNSEEN_MAX 100
#define LOADING_NS 1000000000

/* What is known of one pid. */
struct history {
    VEC(struct process *) images;
    uint64_t others_peak; /* what the kernel counts for it, from earlier programs and children */
    uint32_t shell_of;    /* the pid that ran it by system or popen, or 0 */
    bool needs_no_trace;  /* it has said why it has none, or was killed as it made one */
};

struct run {
    struct process *first;
    struct table histories, subjects;
    bool was_outlived, is_out_of_memory;
};

static struct history *history_of(struct run *run, uint32_t pid)
{
    struct history *history = table_get(&run->histories, pid);

    if (!history)
        history = table_add(&run->histories, pid, sizeof *history);
    run->is_out_of_memory |= !history;
    return history;
}

static void history_free(void *history)
{
    free(((struct history *)history)->images.items);
    free(history);
}

/* A script may run the same program thousands of times. */
PRINTF_LIKE(3)
static void add_unseen(struct run *run, enum unseen_cause cause, const char *format, ...)
{
    char subject[UNSEEN_SUBJECT_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
    uint64_t key = hash_string(cause, subject);
    if (table_get(&run->subjects, key) || run->subjects.count >= UNSEEN_MAX)
        return;
    run->first->header.flags |= HEADER_UNSEEN;
    run->is_out_of_memory |=
        !table_put(&run->subjects, key, run) || !outcome_add_unseen(run->first, cause, subject);
}

/* As when a script starts a job and ends it at once: none of the program has run. */
static bool was_killed_while_loading(const struct journal_entry *exec)
{
    const struct journal_entry *end = exec->end;

    return end && end->type == JOURNAL_ENDED && !exec->number && !exec->append_error &&
           (uint64_t)end->time - (uint64_t)exec->time < LOADING_NS &&
           (end->number == SIGTERM || end->number == SIGKILL || end->number == SIGINT ||
            end->number == SIGHUP);
}

static void add_untraced(struct run *run, const struct journal_entry *exec)
{
    if (was_killed_while_loading(exec))
        return;
    if (!exec->number && exec->append_error)
        add_unseen(run, UNSEEN_TRACE, "%.*s: %s", exec->text_size, exec->text,
                   strerror((int)exec->append_error));
    else
        add_unseen(run, UNSEEN_PROGRAM, "%.*s: it %s%s", exec->text_size, exec->text,
                   obstacle_text(exec->number),
                   !exec->number && run->was_outlived ? " before the command ended" : "");
}

static struct process *image_at(const struct history *history, int64_t time)
{
    struct process *found = NULL;

    VEC_FOR_EACH (image, &history->images)
        if (image->start <= time && (!found || image->start >= found->start))
            found = image;
    return found;
}

/* One that has written its own end is an earlier process with the same pid, or had finished. */
static bool may_have_died(const struct process *image)
{
    return image && !image->outcome.end_time && image->info.ending != LITL_ENDING_RUNNING;
}

/* Null unless only one of that parent's shells can be the dead one. */
static struct history *find_dead_shell(const struct run *run, const struct journal_entry *end)
{
    struct history *found = NULL;

    for (size_t i = 0; i < run->histories.capacity; i++) {
        struct history *history = run->histories.slots[i].value;

        if (!history || history->shell_of != end->parent ||
            !may_have_died(image_at(history, end->time)))
            continue;
        if (found)
            return NULL;
        found = history;
    }
    return found;
}

/* It exited by a system call of its own, as Go's programs do, and ran nothing untraced first. */
static void mark_exited(struct process *image)
{
    image->header.flags = (image->header.flags & ~HEADER_NOT_FINALIZED) | HEADER_EXITED;
    image->info.ending = LITL_ENDING_FINISHED;
}

static void add_end(struct run *run, struct history *history, const struct journal_entry *end)
{
    struct process *image = history ? image_at(history, end->time) : NULL;
    uint8_t items[3 * META_OVERHEAD], *to = items;

    if (!may_have_died(image) && !(image && end->number && end->pid == run->first->info.pid))
        return;
    if (end->number)
        to = meta_put_number(to, OUTCOME_SIGNAL, end->number);
    else if (history->others_peak != UINT64_MAX)
        mark_exited(image);
    to = meta_put_number(to, OUTCOME_END_TIME, (uint64_t)end->time);
    if (end->peak > history->others_peak)
        to = meta_put_number(to, OUTCOME_PEAK_RESIDENT, end->peak);
    run->is_out_of_memory |= !outcome_add(image, items, (size_t)(to - items));
}

static void apply_entry(struct run *run, const struct journal_entry *entry)
{
    struct history *history = history_of(run, entry->pid);

    if (!history)
        return;
    if (entry->type == JOURNAL_STARTED || entry->type == JOURNAL_REAPED)
        history->others_peak = MAX(history->others_peak, entry->peak);
    if (entry->type == JOURNAL_STARTED && entry->exec && !entry->exec->pid)
        history->shell_of = entry->parent;
    if (entry->type == JOURNAL_EXEC && !entry->is_settled) {
        history->others_peak = UINT64_MAX;
        add_untraced(run, entry);
    }
    if (entry->type == JOURNAL_ENDED && entry->number)
        history->needs_no_trace = true;
    if (entry->type == JOURNAL_ENDED)
        add_end(run, entry->pid ? history : find_dead_shell(run, entry), entry);
    if (entry->type == JOURNAL_UNWRITTEN) {
        history->needs_no_trace = true;
        add_unseen(run, UNSEEN_TRACE, "%.*s: %s", entry->text_size, entry->text,
                   strerror((int)entry->number));
    }
}

static void check_has_trace(struct run *run, const struct journal_entry *start)
{
    const struct history *history = table_get(&run->histories, start->pid);

    if (start->type == JOURNAL_STARTED && start->number && start->exec && history &&
        !history->images.count && !history->needs_no_trace && !run->was_outlived)
        add_unseen(run, UNSEEN_TRACE, "%.*s: its trace is missing", start->exec->text_size,
                   start->exec->text);
}

/* litl_record closes the traces of children that die, so an open one's process was there too. The
 * time says nothing of another node's. */
static void add_alive(struct run *run, int64_t time)
{
    const struct trace_set *input = run->first->input;

    for (size_t i = run->first->index; i < input->processes.count; i++) {
        struct process *image = input->processes.items[i];
        const struct history *history = table_get(&run->histories, (uint32_t)image->info.pid);

        if (image->info.ending == LITL_ENDING_UNFINISHED && may_have_died(image) &&
            !(image->header.flags & HEADER_CLOSED) && image->boot == run->first->boot &&
            image_at(history, INT64_MAX) == image)
            run->is_out_of_memory |= !outcome_add_alive(image, time);
    }
}

static void apply(struct run *run, const struct journal *journal)
{
    const struct journal_entry *alive = journal_find(journal, JOURNAL_ALIVE, 0);

    for (size_t i = 0; i < journal->entries.count; i++)
        apply_entry(run, &journal->entries.items[i]);
    for (size_t i = 0; i < journal->entries.count; i++)
        check_has_trace(run, &journal->entries.items[i]);
    if (alive)
        add_alive(run, alive->time);
    run->is_out_of_memory |= !memory_apply_journal(run->first->input, run->first->index, journal);
    if (journal->lost)
        add_unseen(run, UNSEEN_TRACE, "more processes: they could not write to the trace's folder");
    if (run->was_outlived)
        add_unseen(run, UNSEEN_TRACE,
                   "children that outlived the command: they went on in the .children folder");
}

int journal_apply(struct trace_set *input, size_t first, const char *folder)
{
    struct journal journal = {0};
    struct run run = {input->processes.items[first],
                      .is_out_of_memory = !journal_read(&journal, folder)};

    for (size_t i = first; i < input->processes.count; i++) {
        struct process *process = input->processes.items[i];
        struct history *history = history_of(&run, (uint32_t)process->info.pid);

        run.is_out_of_memory |= history && !vec_push(&history->images, process);
    }
    run.was_outlived = journal_find(&journal, JOURNAL_OUTLIVED, 0);
    if (!run.is_out_of_memory)
        apply(&run, &journal);
    table_free(&run.histories, history_free);
    table_free(&run.subjects, NULL);
    journal_free(&journal);
    return run.is_out_of_memory ? report_no_memory(&input->report) : 0;
}
