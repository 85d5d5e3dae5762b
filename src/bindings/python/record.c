/* The extension litl._record: the calls of litl.h, for Python. */
#include "config.h"

#include "bindings/python/record.h"

#include "bindings/python/record_names.h"

static PyObject *counter_keys;

/* That of the last trace that Python started, or that of its parent's in a forked child. */
static struct litl_gate_ *_Atomic own_gate;

PyObject *call_and_release(PyObject *module, const char *function, const char *format, ...)
{
    va_list list;

    if (!module)
        return NULL;
    va_start(list, format);
    PyObject *arguments = Py_VaBuildValue(format, list);
    va_end(list);
    PyObject *callable = arguments ? PyObject_GetAttrString(module, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(arguments);
    Py_DECREF(module);
    return result;
}

PyObject *text_escape(PyObject *text)
{
    PyObject *zero = PyUnicode_FromOrdinal(0);
    PyObject *spelt = zero ? PyUnicode_FromString("\\x00") : NULL;
    PyObject *replaced = spelt ? PyUnicode_Replace(text, zero, spelt, -1) : NULL;
    PyObject *bytes =
        replaced ? PyUnicode_AsEncodedString(replaced, "utf-8", "backslashreplace") : NULL;

    Py_XDECREF(zero);
    Py_XDECREF(spelt);
    Py_XDECREF(replaced);
    return bytes;
}

static PyObject *record_if_on(const struct call *call, litl_kind_t kind)
{
    return !litl_gate_if_on_() || call_record(call, kind, 1) ? new_reference(Py_None) : NULL;
}

static PyObject *event(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                       PyObject *keys)
{
    struct call call;

    (void)module;
    return call_parse(&call, "event", arguments, count, keys) ? record_if_on(&call, LITL_KIND_EVENT)
                                                              : NULL;
}

static PyObject *counter(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (unlikely(count != 2 || !is_text(arguments[0])))
        return PyErr_Format(PyExc_TypeError, "litl.counter() takes a str and a number");
    return record_if_on(&(struct call){arguments[0], counter_keys, arguments + 1, 1},
                        LITL_KIND_COUNTER);
}

static PyObject *is_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(litl_gate_if_on_() != NULL);
}

static PyObject *pause_all(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    litl_pause();
    return new_reference(Py_None);
}

static PyObject *resume_all(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    litl_resume();
    return new_reference(Py_None);
}

static PyObject *name_thread(PyObject *module, PyObject *name)
{
    PyObject *bytes = text_escape(name);

    (void)module;
    if (!bytes)
        return NULL;
    litl_name_thread(PyBytes_AsString(bytes));
    Py_DECREF(bytes);
    return new_reference(Py_None);
}

/* The calls from here on give what litl.h's do, and litl._control raises the exceptions. */

/* `path` is bytes or None. Other threads run meanwhile. */
static PyObject *call_with_path(int (*function)(const char *), PyObject *path)
{
    char *bytes = NULL;

    if (path != Py_None && PyBytes_AsStringAndSize(path, &bytes, NULL))
        return NULL;
    PyThreadState *state = PyEval_SaveThread();
    int result = function(bytes);
    PyEval_RestoreThread(state);
    return PyLong_FromLong(result);
}

static int start_own(const char *path)
{
    int result = litl_start(path);

    if (!result)
        own_gate = litl_gate_now_();
    return result;
}

static int stop_any(const char *unused)
{
    (void)unused;
    return litl_stop();
}

static void stop_own(void)
{
    if (own_gate == litl_gate_now_())
        litl_stop();
}

static PyObject *start(PyObject *module, PyObject *path)
{
    (void)module;
    return call_with_path(start_own, path);
}

static PyObject *stop(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return call_with_path(stop_any, Py_None);
}

static PyObject *dump(PyObject *module, PyObject *path)
{
    (void)module;
    return call_with_path(litl_dump, path);
}

static PyObject *snapshot(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyLong_FromLong(litl_snapshot());
}

#define FAST(function) (PyCFunction)(void (*)(void))(function)

static PyMethodDef functions[] = {
    {"span", FAST(span_new), METH_FASTCALL | METH_KEYWORDS,
     "span(name, /, **fields)\n--\n\n"
     "Records the time of a with block, or of each call of a decorated function."},
    {"event", FAST(event), METH_FASTCALL | METH_KEYWORDS,
     "event(name, /, **fields)\n--\n\nRecords an instant, with up to 16 fields."},
    {"counter", FAST(counter), METH_FASTCALL,
     "counter(name, value, /)\n--\n\nRecords a number's new value."},
    {"is_recording", is_recording, METH_NOARGS,
     "is_recording()\n--\n\nFalse before the start, in a pause and after the stop."},
    {"pause", pause_all, METH_NOARGS, "pause()\n--\n\nTurns recording off in all threads."},
    {"resume", resume_all, METH_NOARGS, "resume()\n--\n\nTurns recording on again."},
    {"name_thread", name_thread, METH_O, NULL},
    {"start", start, METH_O, NULL},
    {"stop", stop, METH_NOARGS, NULL},
    {"dump", dump, METH_O, NULL},
    {"snapshot", snapshot, METH_NOARGS, NULL},
    {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "litl._record", .m_size = -1,
                                 .m_methods = functions};

LITL_API PyObject *PyInit__record(void);

PyObject *PyInit__record(void)
{
    if ((errno = span_names_set_up()))
        return PyErr_SetFromErrno(PyExc_OSError);
    fields_start_over();
    PyObject *module = PyModule_Create(&definition);
    if (!module || !(counter_keys = Py_BuildValue("(s)", "value")) || !span_set_up() ||
        !span_make_type(module) || PyModule_AddStringConstant(module, "version", PACKAGE_VERSION)) {
        Py_XDECREF(module);
        return NULL;
    }
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    /* This runs after the last Python code. If its table is full, liblitl still saves the trace. */
    Py_AtExit(stop_own);
    return module;
}
