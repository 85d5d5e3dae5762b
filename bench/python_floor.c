/* A context manager that does nothing, written in the usual way. span() allocates none. */
#include <Python.h>

static PyObject *only_one;

static PyObject *give_none(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    (void)self, (void)arguments, (void)count;
    Py_RETURN_NONE;
}

static PyObject *span(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                      PyObject *keys)
{
    (void)module, (void)arguments, (void)count, (void)keys;
    Py_INCREF(only_one);
    return only_one;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function)

static PyMethodDef methods[] = {{"__enter__", FAST(give_none), METH_FASTCALL, NULL},
                                {"__exit__", FAST(give_none), METH_FASTCALL, NULL},
                                {0}};
static PyMethodDef functions[] = {{"span", FAST(span), METH_FASTCALL | METH_KEYWORDS, NULL}, {0}};
static PyType_Slot slots[] = {{Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"python_floor.Span", sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "python_floor", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit_python_floor(void)
{
    PyObject *type = PyType_FromSpec(&spec);

    only_one = type ? PyObject_CallNoArgs(type) : NULL;
    Py_XDECREF(type);
    return only_one ? PyModule_Create(&definition) : NULL;
}
