/* What the files of litl._tables share. What takes or gives an object needs the GIL. */
#ifndef BINDINGS_PYTHON_TABLES_H
#define BINDINGS_PYTHON_TABLES_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "output/arrow/tables.h"

struct process_choice {
    struct arrow_trace *trace; /* taken first */
    size_t *processes, count;  /* null for all; to be freed */
};

/* Converters for PyArg_ParseTuple. The last fills a process_choice. */
int tables_take_trace(PyObject *capsule, void *trace);
int tables_take_optional_text(PyObject *bytes, void *text);
int tables_take_processes(PyObject *tuple, void *to);

PyObject *tables_decode(const char *text);

/* Raises an OSError, and gives null. */
PyObject *tables_raise_failure(int result, const struct report *report);

/* Gives the trace's notes as warnings. Returns 0, or -1 if those are errors. */
int tables_warn(struct arrow_trace *trace, Py_ssize_t level);

/* The second takes a new stream, and gives its schema and the names of its columns. */
PyObject *tables_call_stream(PyObject *module, PyObject *arguments);
PyObject *tables_call_schema(PyObject *module, PyObject *capsule);

/* Has the interpreter's exit end the readings that are still under way. */
void tables_stop_at_exit(void);

/* The count rises at each SIGINT while anybody watches. Any thread may call these. */
void tables_watch_sigint(void);
void tables_unwatch_sigint(void);
unsigned tables_count_sigint(void);

#endif
