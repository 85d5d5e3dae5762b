/* The extension litl._tables: opens the traces of output/arrow for Python. litl/_trace.py checks
 * the arguments, and gives the errors their classes. */
#include "config.h"

#include "bindings/python/tables.h"

#define TRACE_CAPSULE "litl.trace"

static PyObject *warning_class;

/* The others are made empty at the start. */
static const char *hints[HINT_KINDS] = {[HINT_NO_MODULE] =
                                            "; try sysroot=, map_path= or debug_dir= in litl.open",
                                        [HINT_NO_DEBUG_FILE] = "; try debug_dir= in litl.open",
                                        [HINT_UNSEEN] = "; litl_print --summary lists them"};

PyObject *tables_decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *tables_raise_failure(int result, const struct report *report)
{
    PyObject *arguments = Py_BuildValue("iN", -result, tables_decode(report->message));

    if (arguments)
        PyErr_SetObject(PyExc_OSError, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

int tables_take_trace(PyObject *capsule, void *trace)
{
    return (*(void **)trace = PyCapsule_GetPointer(capsule, TRACE_CAPSULE)) != NULL;
}

int tables_take_optional_text(PyObject *bytes, void *text)
{
    return bytes == Py_None || !PyBytes_AsStringAndSize(bytes, text, NULL);
}

/* The texts belong to the tuple. Free the list's `items`. */
static int take_texts(PyObject *tuple, void *to)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    char **items = count < 0 ? NULL : calloc((size_t)count + 1, sizeof *items);

    *(struct text_list *)to = (struct text_list){items, (size_t)count};
    if (!items && count >= 0)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; items && i < count; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), &items[i], NULL))
            return 0;
    return items != NULL;
}

int tables_take_processes(PyObject *tuple, void *to)
{
    struct process_choice *choice = to;
    Py_ssize_t count = tuple == Py_None ? 0 : PyTuple_Size(tuple);

    if (tuple == Py_None || count < 0)
        return count >= 0;
    if (!(choice->processes = calloc((size_t)count + 1, sizeof *choice->processes)))
        return PyErr_NoMemory() != NULL;
    for (; choice->count < (size_t)count; choice->count++) {
        size_t index = PyLong_AsSize_t(PyTuple_GetItem(tuple, (Py_ssize_t)choice->count));

        if (index >= arrow_trace_process_count(choice->trace))
            return PyErr_Format(PyExc_IndexError, "there is no such process") != NULL;
        choice->processes[choice->count] = index;
    }
    return 1;
}

static void drop_trace(PyObject *capsule)
{
    arrow_trace_release(PyCapsule_GetPointer(capsule, TRACE_CAPSULE));
}

static PyObject *open_trace(const struct arrow_options *options)
{
    struct arrow_trace *trace;
    struct report report = {0};
    PyThreadState *state = PyEval_SaveThread();
    int result = arrow_trace_open(&trace, options, &report);

    PyEval_RestoreThread(state);
    if (result)
        return tables_raise_failure(result, &report);
    PyObject *capsule = PyCapsule_New(trace, TRACE_CAPSULE, drop_trace);
    if (!capsule)
        arrow_trace_release(trace);
    return capsule;
}

static PyObject *call_open(PyObject *module, PyObject *arguments)
{
    struct arrow_options options = {.hints = hints};
    Py_ssize_t share_size;
    PyObject *trace = NULL;
    int skips_damage;

    (void)module;
    if (PyArg_ParseTuple(arguments, "O&O&O&O&O&pz#", take_texts, &options.paths, take_texts,
                         &options.debug_folders, take_texts, &options.path_maps,
                         tables_take_optional_text, &options.sysroot, tables_take_optional_text,
                         &options.names, &skips_damage, &options.share, &share_size)) {
        options.skips_damage = skips_damage;
        options.share_size = (size_t)share_size;
        trace = open_trace(&options);
    }
    free((void *)options.paths.items);
    free((void *)options.debug_folders.items);
    free((void *)options.path_maps.items);
    return trace;
}

static PyObject *call_describe(PyObject *module, PyObject *capsule)
{
    struct arrow_trace *trace;

    (void)module;
    if (!tables_take_trace(capsule, &trace))
        return NULL;
    size_t count = arrow_trace_process_count(trace);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item =
            Py_BuildValue("Ly", (long long)arrow_trace_rank(trace, i), arrow_trace_path(trace, i));

        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item))
            Py_CLEAR(list);
    }
    return list ? Py_BuildValue("LN", (long long)arrow_trace_origin(trace), list) : NULL;
}

static PyObject *call_parse_time(PyObject *module, PyObject *arguments)
{
    struct arrow_trace *trace;
    const char *text;
    int64_t time;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&s", tables_take_trace, &trace, &text))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    bool is_time = arrow_trace_parse_time(trace, text, &time);
    PyEval_RestoreThread(state);
    return is_time ? PyLong_FromLongLong(time) : Py_BuildValue("");
}

static PyObject *call_share(PyObject *module, PyObject *arguments)
{
    struct process_choice choice = {0};
    struct out out = {0};
    PyObject *share = NULL;

    (void)module;
    if (PyArg_ParseTuple(arguments, "O&O&", tables_take_trace, &choice.trace, tables_take_processes,
                         &choice)) {
        if (out_init(&out, -1))
            arrow_trace_share(choice.trace, choice.processes, choice.count, &out);
        share = out.start && !out.error ? PyBytes_FromStringAndSize(out.start, out.at - out.start)
                                        : PyErr_NoMemory();
    }
    out_free(&out);
    free(choice.processes);
    return share;
}

int tables_warn(struct arrow_trace *trace, Py_ssize_t level)
{
    int result = 0;

    for (char *note; !result && (note = arrow_trace_take_note(trace)); free(note)) {
        PyObject *text = tables_decode(note);

        result = text ? PyErr_WarnFormat(warning_class, level, "%U", text) : -1;
        Py_XDECREF(text);
    }
    return result;
}

static PyObject *call_warn(PyObject *module, PyObject *arguments)
{
    struct arrow_trace *trace;
    Py_ssize_t level;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&n", tables_take_trace, &trace, &level) ||
        tables_warn(trace, level))
        return NULL;
    return Py_BuildValue("");
}

__attribute__((visibility("default"))) PyObject *PyInit__tables(void);

PyObject *PyInit__tables(void)
{
    static PyMethodDef methods[] = {{"open", call_open, METH_VARARGS, NULL},
                                    {"describe", call_describe, METH_O, NULL},
                                    {"parse_time", call_parse_time, METH_VARARGS, NULL},
                                    {"share", call_share, METH_VARARGS, NULL},
                                    {"warn", call_warn, METH_VARARGS, NULL},
                                    {"stream", tables_call_stream, METH_VARARGS, NULL},
                                    {"schema", tables_call_schema, METH_O, NULL},
                                    {0}};
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "litl._tables", .m_size = -1,
                                            .m_methods = methods};
    PyObject *module = PyModule_Create(&definition);

    for (size_t i = 0; i < HINT_KINDS; i++)
        hints[i] = hints[i] ? hints[i] : "";
    if (module && !warning_class)
        warning_class = PyErr_NewExceptionWithDoc(
            "litl.TraceWarning", "The trace lacks something, or must be read with care.",
            PyExc_UserWarning, NULL);
    if (module && (!warning_class || PyObject_SetAttrString(module, "TraceWarning", warning_class)))
        Py_CLEAR(module);
    tables_stop_at_exit();
#ifdef Py_GIL_DISABLED
    if (module)
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
