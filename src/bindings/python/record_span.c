/* Begins and ends the spans of Python. */
#include "config.h"

#include "bindings/python/record.h"

#include "bindings/python/record_names.h"

/* inspect's CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR. */
#define SUSPENDING_CODE (0x20 | 0x80 | 0x200)

static PyObject *exception_keys, *flags_name;

bool span_set_up(void)
{
    return (exception_keys = Py_BuildValue("(s)", "exception")) &&
           (flags_name = PyUnicode_InternFromString("co_flags"));
}

/* Whether a span that begins now will end before the thread's other open ones: 1, 0 or -1. */
static int will_nest(const struct span *span)
{
    PyFrameObject *frame = span->is_in_with ? PyEval_GetFrame() : NULL;

    if (!frame)
        return 0;
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyObject *flags = PyObject_GetAttr(code, flags_name);
    int answer = flags ? !(PyLong_AsLong(flags) & SUSPENDING_CODE) : -1;
    Py_DECREF(code);
    Py_XDECREF(flags);
    return answer;
}

/* For a span whose name an open one has. */
static __attribute__((noinline)) bool choose_name(struct span *span, const struct fields *fields,
                                                  struct ids *ids)
{
    int nests = span_name_of(ids->end)->has_crossed ? 0 : will_nest(span);

    if (nests)
        return nests > 0;
    span->number = span_name_take_number(span_name_of(ids->end));
    return fields_define(fields, &span->call, span->number, ids);
}

ALWAYS_INLINE bool record_begin(struct span *span, const struct fields *fields)
{
    struct ids ids;

    if (!fields_define(fields, &span->call, 1, &ids))
        return false;
    span->plain_end = ids.end;
    span->number = 1;
    struct span_name *name = likely(ids.end) ? span_name_of(ids.end) : NULL;
    if (name && unlikely(name->open)) {
        if (!choose_name(span, fields, &ids))
            return false;
        name = ids.end ? span_name_of(ids.end) : NULL;
    }
    if (unlikely(!name)) {
        litl_emit(0, NULL); /* which counts as lost */
    } else if (likely(span->gate = litl_gate_if_on_())) {
        span->thread = span_names.thread;
        span->end = ids.end;
        span->depth = ++name->open;
        fields_record(fields, ids.event);
    }
    return true;
}

ALWAYS_INLINE bool take(struct span *span)
{
    bool was_open =
        KEEPS_OBJECTS ? span->is_open : __atomic_exchange_n(&span->is_open, true, __ATOMIC_ACQUIRE);

    if (KEEPS_OBJECTS)
        span->is_open = true;
    return !was_open;
}

ALWAYS_INLINE void release(struct span *span)
{
    span->gate = NULL;
    span->is_in_with = false;
    __atomic_store_n(&span->is_open, false, __ATOMIC_RELEASE);
}

PyObject *span_enter(PyObject *self, PyObject *unused)
{
    struct span *span = (struct span *)self;
    struct fields fields;

    (void)unused;
    if (unlikely(!take(span)))
        return PyErr_Format(PyExc_RuntimeError,
                            "the span %R is open already; call litl.span() again for another",
                            span->call.name);
    if (!litl_gate_if_on_())
        return new_reference(self);
    if (likely(fields_convert(&fields, LITL_KIND_BEGIN, &span->call))) {
        bool is_recorded = record_begin(span, &fields);

        fields_release(&fields);
        if (likely(is_recorded))
            return new_reference(self);
    }
    release(span);
    return NULL;
}

/* False, with nothing recorded and no exception of its own, if the name cannot be had. */
static __attribute__((noinline)) bool record_failure(const struct span *span, PyObject *exception)
{
    PyObject *name = PyObject_GetAttrString(exception, "__name__");
    bool is_recorded =
        name && call_record(&(struct call){span->call.name, exception_keys, &name, 1},
                            LITL_KIND_END, span->number);

    Py_XDECREF(name);
    PyErr_Clear();
    return is_recorded;
}

ALWAYS_INLINE void record_end(litl_id_t id, uintptr_t key)
{
    struct litl_lane_ *lane = NULL;
    unsigned char *record = litl_open_(key, id, LITL_RECORD_NAMED_, 0, &lane);

    if (likely(record))
        litl_commit_(lane, record + LITL_RECORD_HEAD_);
    else
        litl_emit(id, NULL);
}

/* In another thread, an end would close one of that thread's spans. So this one stays open. */
PyObject *span_leave(struct span *span, PyObject *exception)
{
    if (span->gate && likely(span->thread == span_names.thread)) {
        uintptr_t key = litl_key_(span->gate);

        if (likely(span->gate == litl_gate_now_() && key != LITL_KEY_OFF_) &&
            (likely(exception == Py_None) || !record_failure(span, exception)))
            record_end(span->end, key);
        struct span_name *name = &span_names.by_id[span->end];
        if (unlikely(name->open-- != span->depth))
            name->has_crossed = true;
        if (unlikely(span->number > 1))
            span_name_free_number(span->plain_end, span->end, span->number);
    }
    release(span);
    return new_reference(Py_None);
}
