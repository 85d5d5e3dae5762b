/* Merging traces into an archive, and splitting one. Chunks are checked and copied, never decoded.
 *
 * Calls return 0 or report a failure, and then leave no partial file. Damage in an input is
 * reported, and what can be read of it is written. */
#ifndef ARCHIVE_ARCHIVE_H
#define ARCHIVE_ARCHIVE_H

#include "format/outfile.h"
#include "format/writer.h"
#include "read/output.h"

/* Writes the input's processes, in order. If `output` is where the first of them came from, the
 * archive takes its place; any other trace there is kept. */
int archive_write(struct trace_set *input, const char *output);

/* Writes each process to a file of its own in `folder`, which is created if need be. */
int archive_split(struct trace_set *input, const char *path, const char *folder);

void archive_encode_header(uint8_t bytes[HEADER_SIZE], uint64_t length, uint64_t members,
                           bool was_killed);

/* Where members go. `write` reports its own failure; without one, bytes are only counted. */
struct archive_target {
    writer_fn *write;
    void *context;
    uint64_t end; /* where the next member goes; a damaged one may leave stale bytes past this */
};

/* The same as archive_write for other members, which `fill` writes and counts. */
typedef int archive_fill_fn(void *context, struct archive_target *target, uint64_t *count);
int archive_create(struct trace_set *input, const char *output, archive_fill_fn *fill,
                   void *context);

/* Writes one process at the target's end. A process in LiTL's format gets a header and checksums
 * if `wrap` is set, and is otherwise a plain LiTL file. */
int archive_copy(struct process *process, struct archive_target *target, bool wrap);

/* Moves the target's end as that would with `wrap`, unless copying then finds damage. */
int archive_measure(struct process *process, struct archive_target *target);

/* Writes these processes to a file that can seek: as an archive, or the one as a plain trace. */
int archive_fill(struct outfile *file, struct process *const *processes, size_t count,
                 struct trace_set *input, bool is_archive);

/* What is known of a process when it is decided what an archive holds. */
struct archive_entry {
    uint64_t identity;
    uint64_t topology; /* 0 if it is out of reach; the plan clears it where another stores it */
    int64_t rank;
    uint64_t world_size;
};

struct archive_entry archive_entry_of(const struct process *process);

/* Has the first process of each machine store its topology. False when out of memory. */
bool archive_plan(struct archive_entry *entries, size_t count);

/* Tells the user which of a job's ranks are absent. It sorts the entries. */
void archive_note_missing_ranks(struct archive_entry *entries, size_t count, struct report *report);

#endif
