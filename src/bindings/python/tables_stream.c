/* Hands a table's stream to a consumer, and gets Python's attention while that reads. */
#include "config.h"

#include "bindings/python/tables.h"

#include <stdatomic.h>

#include "base/counter.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define SCHEMA_CAPSULE "arrow_schema"

/* A Ctrl-C while nobody has read a stream for this long was meant for something else. */
#define IDLE_NANOSECONDS 1000000000

/* Which threads stop reading at a SIGINT, beside the main one, where Python's handler decides. */
enum stopping { STOPS_NONE, STOPS_NATIVE_THREADS, STOPS_ALL_THREADS };

struct watched_stream {
    struct arrow_stream table;
    unsigned long main_thread;
    enum stopping stopping;
    unsigned signals; /* that came before this reading */
    int64_t idle_since;
};

static atomic_bool is_exiting;
static atomic_uint open_streams, readers; /* the second are threads within a call */

/* An abandoned query may go on reading in a thread of pyarrow's, which crashes if it gets its batch
 * once the program's destructors have begun. */
static void stop_readers(void)
{
    is_exiting = true;
    for (int i = 0; i < 100 && readers; i++)
        usleep(10000);
    if (open_streams)
        usleep(10000);
}

void tables_stop_at_exit(void)
{
    is_exiting = false;
    Py_AtExit(stop_readers);
}

static int warn_later(void *trace)
{
    int result = tables_warn(trace, 1);

    arrow_trace_release(trace);
    return result;
}

/* A consumer's thread must not wait for the GIL: its holder may be waiting for that thread. */
static void on_notes(struct arrow_trace *trace)
{
    arrow_trace_hold(trace);
    if (!Py_IsInitialized() || Py_AddPendingCall(warn_later, trace))
        arrow_trace_release(trace);
}

static int raise_later(void *exception)
{
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

/* Only the main thread runs Python's signal handlers. A stream can pass on no exception, so the
 * handler's is raised as soon as the consumer has returned. */
static bool handler_raises(void)
{
    PyObject *type, *exception, *traceback;
    PyGILState_STATE state = PyGILState_Ensure();
    bool has_raised = !PyErr_Occurred() && PyErr_CheckSignals();
    if (has_raised) {
        PyErr_Fetch(&type, &exception, &traceback);
        PyErr_NormalizeException(&type, &exception, &traceback);
        if (Py_AddPendingCall(raise_later, exception))
            Py_DECREF(exception);
        Py_XDECREF(type);
        Py_XDECREF(traceback);
    }
    PyGILState_Release(state);
    return has_raised;
}

static bool is_interrupted(void *context)
{
    const struct watched_stream *watched = context;

    if (is_exiting)
        return true;
    if (PyThread_get_thread_ident() == watched->main_thread)
        return handler_raises();
    return watched->stopping && watched->signals != tables_count_sigint() &&
           (watched->stopping == STOPS_ALL_THREADS || !PyGILState_GetThisThreadState());
}

static int get_schema(struct arrow_stream *stream, struct arrow_schema *schema)
{
    struct watched_stream *watched = stream->owner;

    return watched->table.get_schema(&watched->table, schema);
}

static int get_next(struct arrow_stream *stream, struct arrow_array *array)
{
    struct watched_stream *watched = stream->owner;

    if (clock_now() - watched->idle_since > IDLE_NANOSECONDS)
        watched->signals = tables_count_sigint();
    readers++;
    int result = is_exiting ? EINTR : watched->table.get_next(&watched->table, array);
    readers--;
    watched->idle_since = clock_now();
    return result;
}

static const char *get_last_error(struct arrow_stream *stream)
{
    struct watched_stream *watched = stream->owner;

    return watched->table.get_last_error(&watched->table);
}

static void release(struct arrow_stream *stream)
{
    struct watched_stream *watched = stream->owner;

    if (watched->table.release)
        watched->table.release(&watched->table);
    if (watched->stopping)
        tables_unwatch_sigint();
    open_streams--;
    free(watched);
    stream->release = NULL;
}

static void free_stream(struct arrow_stream *stream)
{
    if (stream && stream->release)
        stream->release(stream);
    free(stream);
}

static void drop_stream(PyObject *capsule)
{
    free_stream(PyCapsule_GetPointer(capsule, STREAM_CAPSULE));
}

static PyObject *open_stream(struct arrow_trace *trace, struct arrow_request *request,
                             unsigned long main_thread, enum stopping stopping)
{
    struct arrow_stream *stream = calloc(1, sizeof *stream);
    struct watched_stream *watched = stream ? malloc(sizeof *watched) : NULL;
    struct report report = {0};

    if (!watched) {
        free(stream);
        return PyErr_NoMemory();
    }
    *watched = (struct watched_stream){.main_thread = main_thread,
                                       .stopping = stopping,
                                       .signals = tables_count_sigint(),
                                       .idle_since = clock_now()};
    *stream = (struct arrow_stream){get_schema, get_next, get_last_error, release, watched};
    open_streams++;
    if (stopping)
        tables_watch_sigint();
    request->context = watched;
    int result = arrow_table_open(&watched->table, trace, request, &report);
    PyObject *capsule = result ? NULL : PyCapsule_New(stream, STREAM_CAPSULE, drop_stream);
    if (!capsule)
        free_stream(stream);
    return result ? tables_raise_failure(result, &report) : capsule;
}

PyObject *tables_call_stream(PyObject *module, PyObject *arguments)
{
    struct arrow_request request = {.is_interrupted = is_interrupted, .on_notes = on_notes};
    struct process_choice choice = {0};
    PyObject *capsule = NULL;
    unsigned long main_thread;
    long long from, until;
    int stopping;

    (void)module;
    if (PyArg_ParseTuple(arguments, "O&sO&LLO&ki", tables_take_trace, &choice.trace, &request.table,
                         tables_take_processes, &choice, &from, &until, tables_take_optional_text,
                         &request.heap, &main_thread, &stopping)) {
        request.processes = choice.processes;
        request.process_count = choice.count;
        request.from = from;
        request.until = until;
        capsule = open_stream(choice.trace, &request, main_thread, (enum stopping)stopping);
    }
    free(choice.processes);
    return capsule;
}

static void free_schema(struct arrow_schema *schema)
{
    if (schema && schema->release)
        schema->release(schema);
    free(schema);
}

static void drop_schema(PyObject *capsule)
{
    free_schema(PyCapsule_GetPointer(capsule, SCHEMA_CAPSULE));
}

PyObject *tables_call_schema(PyObject *module, PyObject *capsule)
{
    struct arrow_stream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);

    (void)module;
    if (!stream)
        return NULL;
    struct arrow_schema *schema = calloc(1, sizeof *schema);
    if (!schema || !stream->release || stream->get_schema(stream, schema)) {
        free(schema);
        return PyErr_NoMemory();
    }
    PyObject *names = PyTuple_New((Py_ssize_t)schema->child_count);
    for (Py_ssize_t i = 0; names && i < schema->child_count; i++) {
        PyObject *name = tables_decode(schema->children[i]->name);

        if (!name || PyTuple_SetItem(names, i, name))
            Py_CLEAR(names);
    }
    if (names && (capsule = PyCapsule_New(schema, SCHEMA_CAPSULE, drop_schema)))
        return Py_BuildValue("NN", capsule, names);
    Py_XDECREF(names);
    free_schema(schema);
    return NULL;
}
