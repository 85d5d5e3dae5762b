/* litl_profile io: time, bytes and access sizes by file. */
#include "config.h"

#include "analysis/filter/known_gaps.h"
#include "analysis/regions/file_io.h"
#include "utils/litl_profile/profile_command.h"

static uint64_t class_start(size_t size_class)
{
    return size_class ? (uint64_t)1 << 4 * size_class : 0;
}

static void put_sizes(struct view *view, const struct io_totals *totals)
{
    static const struct heading headings[] = {{"from_bytes", "size from", UNIT_BYTES},
                                              {"reads", "reads", UNIT_COUNT},
                                              {"writes", "writes", UNIT_COUNT}};

    view_table(view, "sizes", headings, COUNT_OF(headings), "");
    for (size_t i = 0; i < IO_SIZE_CLASSES; i++) {
        const uint64_t values[] = {class_start(i), totals->moved[IO_READING].sizes[i],
                                   totals->moved[IO_WRITING].sizes[i]};

        if (values[1] || values[2])
            view_whole_row(view, values);
    }
    view_end_table(view, 0);
}

static const struct heading file_headings[] = {{"ns", "time", UNIT_TIME},
                                               {"calls", "calls", UNIT_COUNT},
                                               {"read_bytes", "read", UNIT_BYTES},
                                               {NULL, "mean read", UNIT_BYTES},
                                               {"written_bytes", "written", UNIT_BYTES},
                                               {NULL, "mean write", UNIT_BYTES},
                                               {"reads", NULL, UNIT_COUNT},
                                               {"writes", NULL, UNIT_COUNT},
                                               {"read_ns", NULL, UNIT_TIME},
                                               {"write_ns", NULL, UNIT_TIME},
                                               {"errors", NULL, UNIT_COUNT}};

static void put_totals(struct view *view, const struct io_totals *totals)
{
    const struct io_transfers *in = &totals->moved[IO_READING], *out = &totals->moved[IO_WRITING];

    view_row(view,
             (uint64_t[]){totals->time, totals->calls, in->bytes, in->bytes / MAX(in->calls, 1),
                          out->bytes, out->bytes / MAX(out->calls, 1), in->calls, out->calls,
                          in->time, out->time, totals->errors});
}

static void put_file(struct view *view, const struct file_io *file)
{
    put_totals(view, &file->totals);
    if (view->is_json) {
        view_string(view, "path", file->path);
        view_string(view, "module", file->is_mpi ? "mpi" : "io");
        view_number(view, "processes", UNIT_COUNT, file->process_count);
        put_sizes(view, &file->totals);
        view->headings = file_headings; /* that table has taken their place */
        view->heading_count = COUNT_OF(file_headings);
    } else {
        out_text(&view->scratch, *file->path ? file->path : "(no known file)");
        out_text(&view->scratch, file->is_mpi ? ", through MPI" : "");
        if (file->process_count > 1)
            out_format(&view->scratch, ", %s processes", COUNT(file->process_count));
        if (file->totals.errors)
            out_format(&view->scratch, ", %s failed", COUNT(file->totals.errors));
        view_name(view, NULL, view_scratch_text(view));
    }
    view_end_row(view);
}

static void note_gaps(const struct profile_query *query, const struct io_profile *profile)
{
    struct view *view = query->view;
    unsigned tracers = 0;

    view->gaps |= known_gaps(query->run.input, query->run.filter, GAPS_OF_CALLS,
                             "some calls may be missing", &view->notes);
    view->gaps |= (profile->was_paused ? 1u << GAP_PAUSE : 0) |
                  (profile->unended || profile->unbegun ? 1u << GAP_SPANS : 0);
    if (profile->was_paused)
        notes_add(&view->notes, "recording was paused: the calls in that time are missing.");
    if (profile->unended)
        notes_add(&view->notes, "%s call%s no end, so the bytes may be too few.",
                  COUNT(profile->unended), profile->unended == 1 ? " has" : "s have");
    if (profile->unbegun)
        notes_add(&view->notes, "%s call%s left out for lack of a begin.", COUNT(profile->unbegun),
                  profile->unbegun == 1 ? " is" : "s are");
    VEC_FOR_EACH (process, &query->run.input->processes)
        tracers |= process->tracers;
    if (!profile->files.count)
        notes_add(&view->notes, tracers >> TRACER_IO & 1
                                    ? "no I/O call was made, or none passes the filters."
                                    : "the trace has no I/O calls. Record them with: litl_record "
                                      "--trace io -- COMMAND");
}

int profile_io(struct profile_query *query)
{
    struct view *view = query->view;
    struct io_profile profile = {0};

    must(io_profile_read(&profile, query->run.input, query->run.filter));
    const struct io_totals *totals = &profile.totals;
    const struct io_transfers *in = &totals->moved[IO_READING], *out = &totals->moved[IO_WRITING];
    size_t count = profile.files.count, shown = MIN(count, query->limit);
    if (count || view->is_json) {
        view_number(view, "ns", UNIT_TIME, totals->time);
        view_number(view, "calls", UNIT_COUNT, totals->calls);
        view_number(view, "read_bytes", UNIT_BYTES, in->bytes);
        view_number(view, "written_bytes", UNIT_BYTES, out->bytes);
        view_number(view, "file_count", UNIT_COUNT, count);
        view_say(view, "%s in %s call%s on %s file%s: %s read in %s, and %s written in %s.",
                 TIME(totals->time), COUNT(totals->calls), PLURAL(totals->calls), COUNT(count),
                 PLURAL(count), BYTES(in->bytes), TIME(in->time), BYTES(out->bytes),
                 TIME(out->time));
        view_break(view);
        view_table(view, "files", file_headings, COUNT_OF(file_headings), "file");
        for (size_t i = 0; i < shown; i++)
            put_file(view, profile.files.items[i]);
        view_end_table(view, count - shown);
        view_break(view);
        put_sizes(view, totals);
    }
    note_gaps(query, &profile);
    io_profile_free(&profile);
    return 0;
}
