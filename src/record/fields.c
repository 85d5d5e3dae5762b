/* A name is never freed or changed: another thread may be printing it, and handles stay safe to use
 * after finalize. */
#include "config.h"

#include "record/fields.h"

#include "base/bytes.h"
#include "record/sys.h"

#define NAMES_SIZE ((size_t)4 * PATH_MAX)

struct names {
    atomic_size_t used;
    char bytes[NAMES_SIZE];
};

/* Takes no lock, which a fork could leave held. Null when out of memory. */
static char *copy_name(char *current, const char *name)
{
    static struct names *_Atomic newest;
    struct names *names = newest;
    size_t size = strlen(name) + 1;

    if (current && !strcmp(current, name))
        return current;
    size_t at = names ? atomic_fetch_add(&names->used, size) : NAMES_SIZE;
    if (at + size > NAMES_SIZE) {
        if (size > NAMES_SIZE || !(names = sys_alloc(sizeof *names)))
            return NULL;
        at = 0;
        names->used = size;
        newest = names;
    }
    return memcpy(names->bytes + at, name, size);
}

static bool has_file(const struct trace *trace)
{
    return trace->is_started && trace->sink.has_been_open;
}

/* As the program wrote it, where that is the file's name. */
static char *name_of(struct trace *trace)
{
    const struct sink *sink = &trace->sink;
    char *given = gate_saved(trace->gate)->filename, *current = trace->gate->fields.filename;
    const char *path = has_file(trace) ? sink->file.path : sink->wanted;

    if (!has_file(trace) && !trace->is_named)
        return NULL;
    if (given && !strcmp(path, sink->wanted))
        return given;
    char *copy = copy_name(current, path);
    return copy ? copy : current;
}

void fields_update(struct trace *trace)
{
    litl_write_trace_t *fields = &trace->gate->fields, *saved = gate_saved(trace->gate);

    if (trace->takes_definitions)
        return; /* nobody has its handle */
    __atomic_store_n(&fields->filename, name_of(trace), __ATOMIC_RELEASE);
    fields->general_offset = has_file(trace) ? (litl_offset_t)trace->sink.writer.end : 0;
    fields->is_header_flushed = has_file(trace);
    fields->buffer_size = trace->settings.buffer_size;
    fields->is_litl_initialized = !trace->is_finishing;
    fields->allow_buffer_flush = trace->flushes;
    fields->allow_thread_safety = saved->allow_thread_safety;
    fields->allow_tid_recording = saved->allow_tid_recording;
}

void fields_note_name(struct trace *trace, const char *pattern)
{
    litl_write_trace_t *saved = gate_saved(trace->gate);

    saved->filename = strchr(pattern, '%') ? NULL : copy_name(saved->filename, pattern);
    fields_update(trace);
}
