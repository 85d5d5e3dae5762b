/* The object that litl.span() gives: a context manager, and a decorator.
 *
 * A with statement would allocate a bound method for __enter__ and another for __exit__, which
 * together cost more than recording. So the span itself stands for both, and tells them apart from
 * each other, and from its use as a decorator, by the number of arguments. */
#include "config.h"

#include "bindings/python/record.h"

#include <structmember.h>

#define SPARE_SPANS 16

/* Stands in the class for __enter__ or __exit__. */
struct binder {
    PyObject head;
    PyObject *unbound;
    bool is_exit;
};

static PyTypeObject *span_type;
static struct span *spares[SPARE_SPANS];
static size_t spare_count;

static PyObject *span_exit(PyObject *self, PyObject *arguments)
{
    PyObject *exception, *value, *traceback;

    return PyArg_UnpackTuple(arguments, "__exit__", 3, 3, &exception, &value, &traceback)
               ? span_leave((struct span *)self, exception)
               : NULL;
}

static PyObject *span_vectorcall(PyObject *self, PyObject *const *arguments, size_t count,
                                 PyObject *keys)
{
    count &= SIZE_MAX >> 1; /* the top bit is PY_VECTORCALL_ARGUMENTS_OFFSET */
    if (likely(!keys || !Py_SIZE(keys))) {
        if (count == 0)
            return span_enter(self, NULL);
        if (count == 3)
            return span_leave((struct span *)self, arguments[0]);
        if (count == 1)
            return CALL_SUPPORT("decorate", "(OO)", self, arguments[0]);
    }
    return PyErr_Format(PyExc_TypeError, "a span decorates one function");
}

static PyObject *span_call(PyObject *self, PyObject *tuple, PyObject *keywords)
{
    PyObject *arguments[3] = {0};
    Py_ssize_t count = keywords && PyDict_Size(keywords) ? -1 : PyTuple_Size(tuple);

    for (Py_ssize_t i = 0; i < MIN(count, 3); i++)
        arguments[i] = PyTuple_GetItem(tuple, i);
    return span_vectorcall(self, arguments, (size_t)count, NULL);
}

ALWAYS_INLINE PyObject *make_span(const struct call *call)
{
    struct span *span = likely(spare_count)
                            ? (struct span *)PyObject_Init(&spares[--spare_count]->head, span_type)
                            : PyObject_GC_New(struct span, span_type);
    bool may_be_in_cycle = false;

    if (unlikely(!span))
        return NULL;
    span->vectorcall = span_vectorcall;
    span->is_open = span->is_in_with = false;
    span->gate = NULL;
    span->call = (struct call){new_reference(call->name), call->keys, span->values, call->count};
    Py_XINCREF(call->keys);
    for (size_t i = 0; i < call->count; i++) {
        PyObject *value = span->values[i] = new_reference(call->values[i]);

        may_be_in_cycle |=
            !PyLong_CheckExact(value) && !PyFloat_CheckExact(value) && !PyUnicode_CheckExact(value);
    }
    if ((span->is_tracked = may_be_in_cycle))
        PyObject_GC_Track(span);
    return &span->head;
}

PyObject *span_new(PyObject *module, PyObject *const *arguments, Py_ssize_t count, PyObject *keys)
{
    struct call call;

    (void)module;
    if (count == 1 && unlikely(!is_text(arguments[0])) && !keys && PyCallable_Check(arguments[0]))
        return CALL_SUPPORT("decorate", "(OO)", Py_None, arguments[0]);
    return call_parse(&call, "span", arguments, count, keys) ? make_span(&call) : NULL;
}

static PyObject *span_copy(PyObject *self, PyObject *unused)
{
    (void)unused;
    return make_span(&((struct span *)self)->call);
}

/* A decorated function holds a span, and cloudpickle sends such a function by value. */
static PyObject *span_reduce(PyObject *self, PyObject *unused)
{
    const struct call *call = &((struct span *)self)->call;
    PyObject *fields = PyDict_New();

    (void)unused;
    for (size_t i = 0; fields && i < call->count; i++)
        if (PyDict_SetItem(fields, PyTuple_GetItem(call->keys, (Py_ssize_t)i), call->values[i]))
            Py_CLEAR(fields);
    return fields ? CALL_SUPPORT("reduce_span", "(ON)", call->name, fields) : NULL;
}

static int span_traverse(PyObject *self, visitproc visit, void *arg)
{
    const struct call *call = &((struct span *)self)->call;

    Py_VISIT(Py_TYPE(self));
    for (size_t i = 0; i < call->count; i++)
        Py_VISIT(call->values[i]);
    return 0;
}

static void span_free(PyObject *self)
{
    struct span *span = (struct span *)self;
    PyObject *type = (PyObject *)Py_TYPE(self);

    if (unlikely(span->is_tracked))
        PyObject_GC_UnTrack(span);
    for (size_t i = 0; i < span->call.count; i++)
        Py_DECREF(span->values[i]);
    Py_DECREF(span->call.name);
    Py_XDECREF(span->call.keys);
    if (KEEPS_OBJECTS && likely(spare_count < SPARE_SPANS))
        spares[spare_count++] = span;
    else
        PyObject_GC_Del(span);
    Py_DECREF(type);
}

static PyObject *binder_get(PyObject *self, PyObject *object, PyObject *type)
{
    const struct binder *binder = (struct binder *)self;

    (void)type;
    if (unlikely(!object || Py_TYPE(object) != span_type))
        return new_reference(binder->unbound);
    ((struct span *)object)->is_in_with |= binder->is_exit;
    return new_reference(object);
}

static PyObject *refuse_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)type, (void)arguments, (void)keywords;
    return PyErr_Format(PyExc_TypeError, "call litl.span() to make a span");
}

static PyMethodDef span_methods[] = {{"__enter__", span_enter, METH_NOARGS, NULL},
                                     {"__exit__", span_exit, METH_VARARGS, NULL},
                                     {"__copy__", span_copy, METH_NOARGS, NULL},
                                     {"__reduce__", span_reduce, METH_NOARGS, NULL},
                                     {0}};
static PyMemberDef span_members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(struct span, vectorcall), READONLY, NULL}, {0}};
static PyType_Slot span_slots[] = {{Py_tp_doc, "What litl.span() gives."},
                                   {Py_tp_new, refuse_new},
                                   {Py_tp_dealloc, span_free},
                                   {Py_tp_traverse, span_traverse},
                                   {Py_tp_call, span_call},
                                   {Py_tp_methods, span_methods},
                                   {Py_tp_members, span_members},
                                   {0}};
static PyType_Spec span_spec = {
    "litl.Span", sizeof(struct span), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL, span_slots};

static PyType_Slot binder_slots[] = {{Py_tp_new, refuse_new}, {Py_tp_descr_get, binder_get}, {0}};
static PyType_Spec binder_spec = {"litl._record.Binder", sizeof(struct binder), 0,
                                  Py_TPFLAGS_DEFAULT, binder_slots};

static bool add_binder(PyObject *binder_type, const char *name, bool is_exit)
{
    struct binder *binder = PyObject_New(struct binder, (PyTypeObject *)binder_type);

    if (!binder)
        return false;
    binder->is_exit = is_exit;
    binder->unbound = PyObject_GetAttrString((PyObject *)span_type, name);
    bool is_added =
        binder->unbound && !PyObject_SetAttrString((PyObject *)span_type, name, &binder->head);
    Py_DECREF(&binder->head);
    return is_added;
}

bool span_make_type(PyObject *module)
{
    PyObject *binder_type = NULL;

    spare_count = 0;
    bool is_made = (span_type = (PyTypeObject *)PyType_FromSpec(&span_spec)) &&
                   (binder_type = PyType_FromSpec(&binder_spec)) &&
                   add_binder(binder_type, "__enter__", false) &&
                   add_binder(binder_type, "__exit__", true) &&
                   !PyObject_SetAttrString(module, "Span", (PyObject *)span_type);
    Py_XDECREF(binder_type);
    return is_made;
}
