/* An OTF2 archive, through libotf2: an anchor file, definitions beside it, and a folder of events.
 */
#include "config.h"

#include "output/export/otf2_events.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "output/export/folder.h"
#include "read/output.h"

#ifdef HAVE_OTF2

#include <otf2/OTF2_Pthread_Locks.h>

#define EVENT_CHUNK ((uint64_t)256 << 10)
#define DEFINITION_CHUNK ((uint64_t)1 << 20)

static void check(struct otf2_archive *archive, OTF2_ErrorCode code)
{
    if (code > OTF2_SUCCESS)
        otf2_fail(archive, code);
}

static OTF2_ErrorCode on_error(void *context, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    check(context, code);
    return code;
}

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    (void)context, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

/* Left to itself, the library keeps 128 MiB for each location. Refusing a second chunk makes it
 * write out the first. */
static void *give_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                        uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc((size_t)size));
}

static void take_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                       bool is_final)
{
    (void)context, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

/* The library keeps a file open for each busy thread of a process. Writing several processes at
 * once may take a quarter of the limit, which leaves room for further tracks and for the input. */
static void allow_many_files(struct export *export)
{
    struct rlimit limit;
    size_t most = 1;

    if (getrlimit(RLIMIT_NOFILE, &limit))
        return;
    if (!setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}))
        limit.rlim_cur = limit.rlim_max;
    VEC_FOR_EACH (process, &export->input->processes)
        most = MAX(most, process->threads.count + 1);
    export->part_limit = (unsigned)MAX(1, MIN(limit.rlim_cur, INT_MAX) / 4 / most);
}

static void fill_archive(struct otf2_archive *archive)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, take_chunk};
    OTF2_Archive *handle = archive->handle;

    check(archive, OTF2_Archive_SetFlushCallbacks(handle, &flushing, NULL));
    check(archive, OTF2_Archive_SetMemoryCallbacks(handle, &memory, NULL));
    check(archive, OTF2_Archive_SetSerialCollectiveCallbacks(handle));
    check(archive, OTF2_Pthread_Archive_SetLockingCallbacks(handle, NULL));
    check(archive, OTF2_Archive_SetCreator(handle, PACKAGE_STRING));
    check(archive, OTF2_Archive_OpenEvtFiles(handle));
    check(archive, OTF2_Archive_OpenDefFiles(handle));
    if (!(archive->globals.writer = OTF2_Archive_GetGlobalDefWriter(handle)))
        check(archive, OTF2_ERROR_MEM_ALLOC_FAILED);
    if (!export_must_stop(archive->whole))
        otf2_write_contents(archive);
    /* The library may crash in closing an archive whose writes have failed. */
    if (!archive->failure)
        check(archive, OTF2_Archive_Close(handle));
}

static int write_archive(struct export *export, const char *folder, const char *name)
{
    struct otf2_archive *archive = calloc(1, sizeof *archive);
    int result = 0;

    if (!archive)
        return report_no_memory(&export->input->report);
    allow_many_files(export);
    archive->whole = export;
    archive->turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    OTF2_Error_RegisterCallback(on_error, archive);
    archive->handle =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK, DEFINITION_CHUNK,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (out_check(&export->out, archive->handle))
        fill_archive(archive);
    if (export_must_stop(export))
        result = report_failure(&export->input->report, EIO, "%s: cannot write: %s", export->path,
                                export->signal ? "interrupted"
                                               : OTF2_Error_GetDescription(archive->failure));
    OTF2_Error_RegisterCallback(NULL, NULL);
    table_free(&archive->known, NULL);
    table_free(&archive->globals.system_nodes, NULL);
    free(archive);
    return result;
}

static bool is_ours(const char *name)
{
    const char *ending = name + strspn(name, "0123456789");

    return ending > name && (!strcmp(ending, ".evt") || !strcmp(ending, ".def"));
}

/* The anchor goes last, so that it never leads to half an archive. */
static int move_into_place(const char *folder, const char *stem, struct trace_set *input)
{
    static const char *const endings[] = {"", ".def", ".otf2"};
    char from[2 * PATH_MAX], to[2 * PATH_MAX];
    int result = 0;

    for (size_t i = 0; !result && i < COUNT_OF(endings); i++) {
        snprintf(from, sizeof from, "%s/%s%s", folder, path_base(stem), endings[i]);
        snprintf(to, sizeof to, "%s%s", stem, endings[i]);
        folder_grant(from, to, input);
        result = folder_replace(from, to, &input->report);
    }
    return result;
}

static int check_place(const char *stem, struct report *report)
{
    char anchor[2 * PATH_MAX], definitions[2 * PATH_MAX];
    struct stat status;

    snprintf(anchor, sizeof anchor, "%s.otf2", stem);
    snprintf(definitions, sizeof definitions, "%s.def", stem);
    if (!stat(anchor, &status) && !S_ISREG(status.st_mode))
        return report_failure(report, EEXIST,
                              "%s: is in the way of the output's anchor file; choose another name",
                              anchor);
    if (!access(definitions, F_OK) && access(anchor, F_OK))
        return report_failure(report, EEXIST,
                              "%s: is in the way of the output's definitions; choose another name",
                              definitions);
    int result = output_check(anchor, OUTFILE_OTHER, report);
    if (!result)
        result = output_check(definitions, OUTFILE_OTHER, report);
    return result ? result : folder_check(stem, is_ours, anchor, PACKAGE_NAME " ", report);
}

/* run.otf2 gets run.def and run/ beside it. Any other name is a folder, with traces.otf2 in it. */
static int write_trace(struct export *export)
{
    struct report *report = &export->input->report;
    const char *path = export->path, *ending = path_ending(path);
    bool is_anchor = !strcmp(ending, ".otf2"), has_made_folder = !is_anchor && !mkdir(path, 0700);
    char stem[PATH_MAX];
    struct folder folder;

    snprintf(stem, sizeof stem, "%.*s%s", (int)(is_anchor ? (size_t)(ending - path) : strlen(path)),
             path, is_anchor ? "" : "/traces");
    int result = check_place(stem, report);
    if (!result && !(result = folder_start(&folder, stem, report))) {
        if (!(result = write_archive(export, folder.path, path_base(stem))))
            result = move_into_place(folder.path, stem, export->input);
        folder_end(&folder);
    }
    if (result && has_made_folder)
        rmdir(path);
    else if (has_made_folder)
        access_grant_path(path, output_access(export->input));
    return result;
}

#else

static int write_trace(struct export *export)
{
    return report_failure(
        &export->input->report, ENOTSUP,
        "this build cannot write OTF2; install libopen-trace-format2-dev and build again");
}

#endif

const struct exporter otf2_exporter = {
    "otf2", " .otf2", write_trace, .is_folder = true,
    .open_spans = "spans with no end are closed at their process's last event"};
