/* The parts of the extension litl._record. All need the GIL, or in a free-threaded Python an
 * attached thread. A function that gives false, -1 or a null object has set an exception. */
#ifndef BINDINGS_PYTHON_RECORD_H
#define BINDINGS_PYTHON_RECORD_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "base/bytes.h"
#include "litl.h"

/* Python 3.9 has these just as the stable ABI adopted them later, so they hold for every version.
 */
#ifdef Py_LIMITED_API
#ifndef METH_FASTCALL
#define METH_FASTCALL 0x80
#endif
#ifndef Py_TPFLAGS_HAVE_VECTORCALL
#define Py_TPFLAGS_HAVE_VECTORCALL (1UL << 11)
#endif
PyAPI_FUNC(const char *) PyUnicode_AsUTF8AndSize(PyObject *text, Py_ssize_t *size);
#endif

/* What all threads share needs no lock under the GIL. Without one, nothing is kept. */
#ifdef Py_GIL_DISABLED
#define KEEPS_OBJECTS false
#else
#define KEEPS_OBJECTS true
#endif

/* Py_RETURN_NONE takes no reference in the headers of 3.12, which would be fatal under 3.11. */
ALWAYS_INLINE PyObject *new_reference(PyObject *object)
{
    Py_INCREF(object);
    return object;
}

/* Calls a function of litl._support, with arguments as for Py_BuildValue. */
#define CALL_SUPPORT(...) call_and_release(PyImport_ImportModule("litl._support"), __VA_ARGS__)
PyObject *call_and_release(PyObject *module, const char *function, const char *format, ...);

/* Gives bytes for a trace, whose text is UTF-8 and ends at a zero. It runs no Python code. */
PyObject *text_escape(PyObject *text);

/* record_fields.c */

/* An event's name and fields, as Python gave them. */
struct call {
    PyObject *name;
    PyObject *keys; /* a tuple; may be null if there are no fields */
    PyObject *const *values;
    size_t count;
};

/* The same, ready to be recorded. */
struct fields {
    uint64_t shape; /* three bits for the kind, and then for each type */
    bool has_text;
    size_t count, held_count;
    litl_value_t values[LITL_MAX_FIELDS];
    PyObject *held[LITL_MAX_FIELDS]; /* what the texts lie in, if not in the values given */
};

struct ids {
    litl_id_t event, end; /* the second only for a begin; 0 if the recorder refuses them */
};

/* Forgets the objects of an earlier interpreter. */
void fields_start_over(void);

/* Sets the TypeError for arguments that call_parse refuses. */
void call_complain(const char *function, PyObject *const *arguments, Py_ssize_t count);

ALWAYS_INLINE bool is_text(PyObject *object)
{
    return likely(PyUnicode_CheckExact(object)) || PyUnicode_Check(object);
}

ALWAYS_INLINE bool call_parse(struct call *call, const char *function, PyObject *const *arguments,
                              Py_ssize_t count, PyObject *keys)
{
    size_t field_count = keys ? (size_t)Py_SIZE(keys) : 0;

    if (unlikely(count != 1 || !is_text(arguments[0]) || field_count > LITL_MAX_FIELDS)) {
        call_complain(function, arguments, count);
        return false;
    }
    *call = (struct call){arguments[0], keys, arguments + 1, field_count};
    return true;
}

/* These two may run Python code, and with it other threads. After the first has succeeded, call
 * fields_release. A `number` above 1 is added to the name. */
bool fields_convert(struct fields *fields, litl_kind_t kind, const struct call *call);
bool fields_define(const struct fields *fields, const struct call *call, uint32_t number,
                   struct ids *ids);

void fields_record(const struct fields *fields, litl_id_t id);

ALWAYS_INLINE void fields_release(struct fields *fields)
{
    while (unlikely(fields->held_count))
        Py_DecRef(fields->held[--fields->held_count]);
}

/* All of those steps. */
bool call_record(const struct call *call, litl_kind_t kind, uint32_t number);

/* record_span.c */

struct span {
    PyObject head;
    PyObject *(*vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);
    bool is_open, is_tracked;
    bool is_in_with; /* __exit__ was bound before the call of __enter__, as that statement does */

    struct litl_gate_ *gate; /* of the trace that has its beginning; if null, the next are unset */
    uint64_t thread;
    litl_id_t plain_end, end;
    uint32_t number, depth;

    struct call call; /* holds references */
    PyObject *values[LITL_MAX_FIELDS];
};

bool span_set_up(void);

/* __enter__, and __exit__ with the class of the exception or None. */
PyObject *span_enter(PyObject *self, PyObject *unused);
PyObject *span_leave(struct span *span, PyObject *exception);

/* record_type.c */

bool span_make_type(PyObject *module);
PyObject *span_new(PyObject *module, PyObject *const *arguments, Py_ssize_t count, PyObject *keys);

#endif
