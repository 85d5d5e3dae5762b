/* Rank 0 plans the archive; then each rank writes its own members where their sizes put them. */
#include "config.h"

#include "preload/mpi/gather.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/bytes.h"

#define ENTRY_WORDS ((int)(sizeof(struct archive_entry) / sizeof(uint64_t)))

struct gathering {
    MPI_Comm comm;
    int rank, size;
    struct trace_set *input;
    struct report *report;
    const char *output;
    MPI_File file;
    uint64_t progress_start, progress_total;
    uint64_t length, members;

    /* On rank 0, from gather_words. */
    struct archive_entry *entries;
    int *layout;
};

int gather_agree(MPI_Comm comm, int result, struct report *report)
{
    int rank, size, first;

    mpi.Comm_rank(comm, &rank);
    mpi.Comm_size(comm, &size);
    /* A failure that was agreed before is told of by the rank that still has its message. */
    int claim = result && report->message[0] ? rank : size;
    mpi.Allreduce(&claim, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first >= size)
        return result;
    mpi.Bcast(&result, 1, MPI_INT, first, comm);
    if (rank != first)
        report->message[0] = '\0';
    return result;
}

int gather_share(MPI_Comm comm, const char *bytes, uint64_t size, char **copy, uint64_t *copy_size,
                 struct report *report)
{
    int rank;

    mpi.Comm_rank(comm, &rank);
    mpi.Bcast(&size, 1, MPI_UINT64_T, 0, comm);
    *copy = size < INT_MAX ? calloc(1, (size_t)size + 1) : NULL;
    *copy_size = size;
    int result = gather_agree(comm, *copy ? 0 : report_no_memory(report), report);
    if (result || !*copy)
        return result ? result : -ENOMEM;
    if (!rank)
        memcpy(*copy, bytes, (size_t)size);
    mpi.Bcast(*copy, (int)size, MPI_CHAR, 0, comm);
    return 0;
}

static int agree(struct gathering *all, int result)
{
    return gather_agree(all->comm, result, all->report);
}

static int check_io(struct gathering *all, int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int size, class;

    if (code == MPI_SUCCESS)
        return 0;
    mpi.Error_class(code, &class);
    mpi.Error_string(class, text, &size);
    return report_failure(all->report, class == MPI_ERR_NO_SPACE ? ENOSPC : EIO,
                          "%s: cannot write from rank %d: %s; every rank must reach it",
                          all->output, all->rank, text);
}

/* Gives the first entry that repeats an earlier one, or the number of entries; then that one. */
static void find_twins(struct gathering *all, uint64_t twins[2])
{
    struct table seen = {0};
    const struct archive_entry *earlier = NULL;
    uint64_t at = 0;

    for (; at < all->members && !(earlier = table_get(&seen, all->entries[at].identity)); at++)
        table_put(&seen, all->entries[at].identity, &all->entries[at]);
    table_free(&seen, NULL);
    twins[0] = at;
    twins[1] = earlier ? (uint64_t)(earlier - all->entries) : at;
}

/* `first` is the number of this rank's first entry. The two may be on different ranks. */
static int refuse_twins(struct gathering *all, const uint64_t twins[2], uint64_t first)
{
    struct process **processes = all->input->processes.items;
    size_t count = all->input->processes.count;
    char earlier[PATH_MAX] = "";

    if (twins[1] - first < count)
        snprintf(earlier, sizeof earlier, "%s", processes[twins[1] - first]->source->path);
    mpi.Allreduce(MPI_IN_PLACE, earlier, sizeof earlier, MPI_BYTE, MPI_BOR, all->comm);
    if (twins[0] - first >= count)
        return 0;
    const struct process *later = processes[twins[0] - first];
    return report_failure(all->report, EINVAL,
                          "%s: its process \"%s\" is in %s already; give each only once",
                          later->source->path, later->info.name, earlier);
}

int gather_words(MPI_Comm comm, const void *own, uint64_t count, uint64_t total, void **all,
                 int **layout, struct report *report)
{
    bool has_memory = own && total < INT_MAX;
    int rank, size, words = (int)count, *counts = NULL;

    mpi.Comm_rank(comm, &rank);
    mpi.Comm_size(comm, &size);
    *all = NULL;
    if (!rank && has_memory)
        has_memory = (*all = calloc((size_t)total + 1, sizeof(uint64_t))) &&
                     (counts = calloc(2 * (size_t)size, sizeof *counts));
    int result = gather_agree(comm, has_memory ? 0 : report_no_memory(report), report);
    if (!result && has_memory) {
        int *places = counts ? counts + size : NULL;

        mpi.Gather(&words, 1, MPI_INT, counts, 1, MPI_INT, 0, comm);
        for (int i = 1; places && i < size; i++)
            places[i] = places[i - 1] + counts[i - 1];
        mpi.Gatherv(own, words, MPI_UINT64_T, *all, counts, places, MPI_UINT64_T, 0, comm);
    }
    if (layout)
        *layout = counts;
    else
        free(counts);
    return result || has_memory ? result : -ENOMEM;
}

static uint64_t sum_before(struct gathering *all, uint64_t own, uint64_t *total)
{
    uint64_t through = 0;

    mpi.Scan(&own, &through, 1, MPI_UINT64_T, MPI_SUM, all->comm);
    *total = through;
    mpi.Bcast(total, 1, MPI_UINT64_T, all->size - 1, all->comm);
    return through - own;
}

static int plan(struct gathering *all)
{
    struct process **processes = all->input->processes.items;
    size_t count = all->input->processes.count;
    struct archive_entry *own = calloc(count + 1, sizeof *own);
    uint64_t first = sum_before(all, count, &all->members), twins[2] = {0};
    int result = gather_check_jobs(all->comm, all->input, first, all->members);
    void *entries = NULL;

    for (size_t i = 0; own && i < count; i++)
        own[i] = archive_entry_of(processes[i]);
    if (!result)
        result = gather_words(all->comm, own, count * ENTRY_WORDS, all->members * ENTRY_WORDS,
                              &entries, &all->layout, all->report);
    all->entries = entries;
    if (result || !own) {
        free(own);
        return result;
    }
    if (!all->rank) {
        find_twins(all, twins);
        if (!archive_plan(all->entries, (size_t)all->members))
            result = report_no_memory(all->report);
    }
    mpi.Bcast(twins, 2, MPI_UINT64_T, 0, all->comm);
    if (twins[0] < all->members)
        result = refuse_twins(all, twins, first);
    mpi.Scatterv(all->entries, all->layout, all->layout ? all->layout + all->size : NULL,
                 MPI_UINT64_T, own, (int)count * ENTRY_WORDS, MPI_UINT64_T, 0, all->comm);
    for (size_t i = 0; i < count; i++)
        processes[i]->stores_topology = own[i].topology;
    free(own);
    return agree(all, result);
}

static int write_at(void *context, uint64_t offset, const void *data, size_t size)
{
    struct gathering *all = context;
    MPI_Status status;
    int written = 0;
    int code = mpi.File_write_at(all->file, (MPI_Offset)offset, data, (int)size, MPI_BYTE, &status);

    if (code == MPI_SUCCESS && (mpi.Get_count(&status, MPI_BYTE, &written), written != (int)size))
        code = MPI_ERR_NO_SPACE;
    if (size > HEADER_SIZE)
        report_progress(all->report, "merging", offset + size - all->progress_start,
                        all->progress_total);
    return check_io(all, code);
}

/* Sets `*is_misplaced` if some rank found damage, and so wrote less than it had measured. */
static int write_members(struct gathering *all, int *is_misplaced)
{
    struct process **processes = all->input->processes.items;
    struct archive_target target = {write_at, all, 0};
    int result = 0;

    for (size_t i = 0; !result && i < all->input->processes.count; i++)
        result = archive_measure(processes[i], &target);
    all->progress_total = target.end;
    all->progress_start = target.end = HEADER_SIZE + sum_before(all, target.end, &all->length);
    all->length += HEADER_SIZE;
    if ((result = agree(all, result)))
        return result;
    for (size_t i = 0; !result && i < all->input->processes.count; i++)
        result = archive_copy(processes[i], &target, true);
    int has_changed = target.end != all->progress_start + all->progress_total;
    mpi.Allreduce(&has_changed, is_misplaced, 1, MPI_INT, MPI_MAX, all->comm);
    return agree(all, result);
}

static int write_once(struct gathering *all, const char *path, int *is_misplaced)
{
    uint8_t header[HEADER_SIZE];
    int result = agree(all, check_io(all, mpi.File_open(all->comm, path, MPI_MODE_WRONLY,
                                                        MPI_INFO_NULL, &all->file)));

    if (result)
        return result;
    mpi.File_set_errhandler(all->file, MPI_ERRORS_RETURN);
    result = write_members(all, is_misplaced);
    archive_encode_header(header, all->length, all->members, false);
    if (!result && !all->rank)
        result = write_at(all, 0, header, sizeof header);
    int code = mpi.File_close(&all->file);
    return agree(all, result ? result : check_io(all, code));
}

/* Ranks may have different working folders, and MPI-IO takes what precedes a colon for the name of
 * a file system. */
static int share_path(struct gathering *all, const struct outfile *file, char **path)
{
    char absolute[PATH_MAX] = "", name[PATH_MAX + 8];
    uint64_t size;
    int result = 0;

    if (!all->rank && !file->temporary)
        result = report_failure(all->report, EINVAL, "%s: the archive must be a regular file",
                                all->output);
    else if (!all->rank && !realpath(file->temporary, absolute))
        result = outfile_write_failed(file, errno, all->report);
    if ((result = agree(all, result)))
        return result;
    size = (uint64_t)snprintf(name, sizeof name, "%s%s", strchr(absolute, ':') ? "ufs:" : "",
                              absolute);
    if ((result = gather_share(all->comm, name, size, path, &size, all->report)))
        return result;
    /* Some libraries wait for ever when only some ranks can open a file. */
    if (access(*path + (**path == '/' ? 0 : strlen("ufs:")), W_OK))
        result = report_failure(all->report, errno,
                                "%s: rank %d cannot reach its folder (%s); put the archive on a "
                                "file system that all ranks share",
                                all->output, all->rank, strerror(errno));
    return agree(all, result);
}

static int write_file(struct gathering *all, const struct outfile *file)
{
    char *path = NULL;
    int result = share_path(all, file, &path), is_misplaced = 1;

    for (int tries = 0; !result && is_misplaced && tries < 2; tries++)
        result = write_once(all, path, &is_misplaced);
    free(path);
    if (result || all->rank)
        return result;
    if (is_misplaced)
        return report_failure(all->report, EIO, "%s: the inputs changed while they were read",
                              all->output);
    return ftruncate(file->fd, (off_t)all->length) ? outfile_write_failed(file, errno, all->report)
                                                   : 0;
}

static int check_output(struct gathering *all)
{
    int result = 0;

    for (size_t i = 0; !result && i < all->input->sources.count; i++)
        result =
            outfile_check_inputs(all->output, &all->input->sources.items[i]->path, 1, all->report);
    return agree(all, result);
}

/* No more open than any rank's inputs. */
static int open_output(struct gathering *all, struct outfile *file)
{
    uint32_t words[3];

    access_encode(words, output_access(all->input));
    mpi.Allreduce(MPI_IN_PLACE, words, sizeof words, MPI_BYTE, MPI_BOR, all->comm);
    return agree(all, all->rank ? 0
                                : outfile_create(file, all->output, OUTFILE_TRACE,
                                                 access_decode(words), all->report));
}

int gather_archive(MPI_Comm comm, struct trace_set *input, const char *output)
{
    struct gathering all = {.comm = comm, .input = input, .report = &input->report};
    struct outfile file = {.fd = -1};
    char *name = NULL;
    uint64_t size;

    mpi.Comm_rank(comm, &all.rank);
    mpi.Comm_size(comm, &all.size);
    int result =
        gather_share(comm, output, all.rank ? 0 : strlen(output), &name, &size, all.report);
    all.output = name;
    if (!result && !(result = check_output(&all)) && !(result = plan(&all)) &&
        !(result = open_output(&all, &file))) {
        result = write_file(&all, &file);
        result = agree(&all, all.rank ? result : outfile_close(&file, result, all.report));
    }
    if (!result && !all.rank && input->expects_all_ranks)
        archive_note_missing_ranks(all.entries, (size_t)all.members, all.report);
    free(name);
    free(all.entries);
    free(all.layout);
    return result;
}
