/* Hands a table's stream to a consumer, and gets Python's attention while that reads. */
#include "config.h"

#include "bindings/python/tables.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define SCHEMA_CAPSULE "arrow_schema"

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
static bool is_interrupted(void *main_thread)
{
    PyObject *type, *exception, *traceback;

    if (PyThread_get_thread_ident() != (uintptr_t)main_thread)
        return false;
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

static PyObject *open_stream(struct arrow_trace *trace, const struct arrow_request *request)
{
    struct arrow_stream *stream = calloc(1, sizeof *stream);
    struct report report = {0};
    int result =
        stream ? arrow_table_open(stream, trace, request, &report) : report_no_memory(&report);
    PyObject *capsule = result ? tables_raise_failure(result, &report)
                               : PyCapsule_New(stream, STREAM_CAPSULE, drop_stream);

    if (!capsule)
        free_stream(stream);
    return capsule;
}

PyObject *tables_call_stream(PyObject *module, PyObject *arguments)
{
    struct arrow_request request = {.is_interrupted = is_interrupted, .on_notes = on_notes};
    struct process_choice choice = {0};
    PyObject *capsule = NULL;
    unsigned long main_thread;
    long long from, until;

    (void)module;
    if (PyArg_ParseTuple(arguments, "O&sO&LLO&k", tables_take_trace, &choice.trace, &request.table,
                         tables_take_processes, &choice, &from, &until, tables_take_optional_text,
                         &request.heap, &main_thread)) {
        request.processes = choice.processes;
        request.process_count = choice.count;
        request.from = from;
        request.until = until;
        request.context = (void *)(uintptr_t)main_thread;
        capsule = open_stream(choice.trace, &request);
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
