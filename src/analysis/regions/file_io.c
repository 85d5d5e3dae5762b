/* Keeps the totals by file, and adds up those of all processes. */
#include "config.h"

#include "analysis/regions/file_io.h"

#include "analysis/common/arrays.h"
#include "analysis/regions/file_io_calls.h"

struct file_io *io_profile_file(struct io_profile *profile, const char *path, bool is_mpi)
{
    uint64_t key = hash_string(1u + is_mpi, path);
    struct file_io *file = table_get(&profile->by_path, key);
    size_t size = strlen(path) + 1;

    if (!file && (file = table_add(&profile->by_path, key, sizeof *file + size))) {
        file->path = memcpy(file + 1, path, size);
        file->is_mpi = is_mpi;
    }
    return file;
}

void io_totals_add(struct io_totals *sum, const struct io_totals *part)
{
    sum->time += part->time;
    sum->calls += part->calls;
    sum->errors += part->errors;
    for (enum io_direction way = 0; way < IO_DIRECTIONS; way++) {
        sum->moved[way].time += part->moved[way].time;
        sum->moved[way].calls += part->moved[way].calls;
        sum->moved[way].bytes += part->moved[way].bytes;
        for (size_t i = 0; i < IO_SIZE_CLASSES; i++)
            sum->moved[way].sizes[i] += part->moved[way].sizes[i];
    }
}

bool io_profile_add(struct io_profile *profile, struct file_io *file,
                    const struct io_totals *access)
{
    io_totals_add(&file->totals, access);
    return file->process_count || vec_push(&profile->files, file);
}

/* Adds what one process has done with it. */
static bool add_file(struct io_profile *profile, const struct file_io *own)
{
    struct file_io *file = io_profile_file(profile, own->path, own->is_mpi);

    if (!file || !io_profile_add(profile, file, &own->totals))
        return false;
    file->process_count++;
    return true;
}

static void pack_process(void *context, const void *part, struct wire *wire)
{
    const struct io_profile *own = part;

    (void)context;
    wire_put_numbers(wire, &own->totals, sizeof own->totals);
    wire_put(wire, own->unended);
    wire_put(wire, own->unbegun);
    wire_put(wire, own->was_paused);
    wire_put(wire, own->files.count);
    VEC_FOR_EACH (file, &own->files) {
        wire_put_text(wire, file->path);
        wire_put(wire, file->is_mpi);
        wire_put_numbers(wire, &file->totals, sizeof file->totals);
    }
}

static bool unpack_process(void *context, void *part, struct wire *wire)
{
    struct io_profile *own = part;

    (void)context;
    wire_take_numbers(wire, &own->totals, sizeof own->totals);
    own->unended = wire_take(wire);
    own->unbegun = wire_take(wire);
    own->was_paused = wire_take(wire);
    for (uint64_t left = wire_take(wire); left; left--) {
        struct file_io file = {.path = wire_take_text(wire)};

        file.is_mpi = wire_take(wire);
        wire_take_numbers(wire, &file.totals, sizeof file.totals);
        if (!add_file(own, &file))
            return false;
    }
    return true;
}

static bool combine_process(void *context, void *part, struct process *process)
{
    struct io_profile *profile = ((struct io_job *)context)->profile;
    const struct io_profile *own = part;

    (void)process;
    io_totals_add(&profile->totals, &own->totals);
    profile->unended += own->unended;
    profile->unbegun += own->unbegun;
    profile->was_paused |= own->was_paused;
    VEC_FOR_EACH (file, &own->files)
        if (!add_file(profile, file))
            return false;
    return true;
}

static void free_process(void *context, void *part)
{
    (void)context;
    io_profile_free(part);
}

static int compare_files(const void *a, const void *b)
{
    const struct file_io *first = *(struct file_io *const *)a,
                         *second = *(struct file_io *const *)b;
    int result = larger_first(first->totals.time, second->totals.time);

    return result ? result : strcmp(first->path, second->path);
}

bool io_profile_read(struct io_profile *profile, struct trace_set *input, struct filter *filter)
{
    struct io_job job = {profile, process_ends_find(input)};
    bool has_memory = per_process_run(
        &(struct per_process){input, filter, &job, sizeof *profile, .read = io_calls_read,
                              .pack = pack_process, .unpack = unpack_process,
                              .combine = combine_process, .free_part = free_process},
        job.ends);

    free(job.ends);
    vec_sort(&profile->files, compare_files);
    return has_memory;
}

void io_profile_free(struct io_profile *profile)
{
    free(profile->files.items);
    table_free(&profile->by_path, free);
}
