/* Turns Python's names and values into definitions and events. */
#include "config.h"

#include "bindings/python/record.h"

#define TYPE_BITS 3
#define SITE_BITS 11
#define KNOWN_TYPES 16

/* A call with constant names passes the same objects each time, so their addresses find its
 * definition. An entry holds references, which keep those addresses from being used again. */
static struct site {
    PyObject *name, *keys;
    uint64_t shape;
    struct ids ids;
} sites[1 << SITE_BITS];

/* As litl._support.classify gives them. */
enum number_class { NO_NUMBER, INTEGRAL, REAL };

static struct known_type {
    PyObject *type;
    long number_class;
} known_types[KNOWN_TYPES];

void fields_start_over(void)
{
    /* The table stays untouched in a first interpreter, and so takes no memory. */
    static bool was_used;

    if (was_used) {
        memset(sites, 0, sizeof sites);
        memset(known_types, 0, sizeof known_types);
    }
    was_used = true;
}

void call_complain(const char *function, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 1)
        PyErr_Format(PyExc_TypeError, "litl.%s() takes one name, and then fields as keywords",
                     function);
    else if (!is_text(arguments[0]))
        PyErr_Format(PyExc_TypeError, "litl.%s() takes a str as its name, not %R", function,
                     Py_TYPE(arguments[0]));
    else
        PyErr_Format(PyExc_TypeError, "litl.%s() takes at most %d fields", function,
                     LITL_MAX_FIELDS);
}

/* The text lies in `text`, or else in a new object that is added to `held`. */
static const char *utf8_of(PyObject *text, PyObject **held, size_t *held_count)
{
    Py_ssize_t size;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &size);

    if (likely(bytes && strlen(bytes) == (size_t)size))
        return bytes;
    PyErr_Clear();
    PyObject *escaped = text_escape(text);
    if (!escaped)
        return NULL;
    held[(*held_count)++] = escaped;
    return PyBytes_AsString(escaped);
}

/* The converters give a field's type; 0 if they cannot take the value, or -1. */
ALWAYS_INLINE int from_integer(PyObject *object, litl_value_t *value)
{
    int overflow;

    value->i = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (likely(!overflow))
        return LITL_FIELD_INT;
    value->u = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred())
        return LITL_FIELD_UINT;
    PyErr_Clear();
    value->d = PyLong_AsDouble(object);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        value->d = overflow * HUGE_VAL;
    }
    return LITL_FIELD_DOUBLE;
}

ALWAYS_INLINE int from_builtin(PyObject *object, litl_value_t *value, struct fields *fields)
{
    if (PyLong_CheckExact(object) || PyBool_Check(object))
        return from_integer(object, value);
    if (PyFloat_CheckExact(object)) {
        value->d = PyFloat_AsDouble(object);
        return LITL_FIELD_DOUBLE;
    }
    if (!PyUnicode_CheckExact(object))
        return 0;
    value->s = utf8_of(object, fields->held, &fields->held_count);
    return value->s ? LITL_FIELD_STRING : -1;
}

static long number_class_of(PyObject *type)
{
    struct known_type *known = &known_types[(uint64_t)(uintptr_t)type * 0x9e3779b97f4a7c15u >> 60];

    if (known->type == type)
        return known->number_class;
    PyObject *answer = CALL_SUPPORT("classify", "(O)", type);
    long number_class = answer ? PyLong_AsLong(answer) : -1;
    Py_XDECREF(answer);
    if (KEEPS_OBJECTS && number_class >= 0) {
        PyObject *old = known->type;

        *known = (struct known_type){new_reference(type), number_class};
        Py_XDECREF(old);
    }
    return number_class;
}

/* A program must not fail only when it is traced. False for such as Ctrl-C, which passes on. */
static bool forgive(void)
{
    bool is_error = PyErr_ExceptionMatches(PyExc_Exception);

    if (is_error)
        PyErr_Clear();
    return is_error;
}

/* NumPy's scalars are common enough to be converted without running Python code. */
static int from_number(PyObject *object, litl_value_t *value)
{
    long number_class = number_class_of((PyObject *)Py_TYPE(object));
    int type = 0;

    if (number_class == INTEGRAL) {
        PyObject *integer = PyNumber_Index(object);

        type = integer ? from_integer(integer, value) : 0;
        Py_XDECREF(integer);
    } else if (number_class == REAL) {
        value->d = PyFloat_AsDouble(object);
        type = LITL_FIELD_DOUBLE;
    }
    return !PyErr_Occurred() ? type : forgive() ? 0 : -1;
}

/* A builtin number or a str. Even litl._support may fail: as Python shuts down, or when it is out
 * of stack. */
static PyObject *simplify(PyObject *object)
{
    PyObject *plain = CALL_SUPPORT("simplify", "(O)", object);

    if (!plain && forgive())
        plain = PyObject_Str(object);
    return plain || !forgive() ? plain : PyUnicode_FromString("<unknown>");
}

static __attribute__((noinline)) int from_other(PyObject *object, litl_value_t *value,
                                                struct fields *fields)
{
    int type = from_number(object, value);

    if (type)
        return type;
    PyObject *plain = simplify(object);
    if (!plain)
        return -1;
    if (!PyUnicode_Check(plain)) {
        type = from_builtin(plain, value, fields);
        Py_DECREF(plain);
        return type;
    }
    PyObject *bytes = text_escape(plain);
    Py_DECREF(plain);
    if (!bytes)
        return -1;
    fields->held[fields->held_count++] = bytes;
    value->s = PyBytes_AsString(bytes);
    return LITL_FIELD_STRING;
}

bool fields_convert(struct fields *fields, litl_kind_t kind, const struct call *call)
{
    uint64_t shape = kind;

    fields->has_text = false;
    fields->count = call->count;
    fields->held_count = 0;
    for (size_t i = 0; i < call->count; i++) {
        int type = from_builtin(call->values[i], &fields->values[i], fields);

        if (unlikely(type <= 0) &&
            (type < 0 || (type = from_other(call->values[i], &fields->values[i], fields)) < 0)) {
            fields_release(fields);
            return false;
        }
        fields->has_text |= type == LITL_FIELD_STRING;
        shape |= (uint64_t)type << TYPE_BITS * (i + 1);
    }
    fields->shape = shape;
    return true;
}

static unsigned shape_part(uint64_t shape, size_t place)
{
    return shape >> TYPE_BITS * place & ((1 << TYPE_BITS) - 1);
}

static __attribute__((noinline)) bool define(uint64_t shape, const struct call *call,
                                             uint32_t number, struct ids *ids)
{
    PyObject *held[LITL_MAX_FIELDS + 2], *name = call->name;
    litl_field_t described[LITL_MAX_FIELDS];
    litl_kind_t kind = shape_part(shape, 0);
    size_t held_count = 0;

    if (number > 1 &&
        !(name = held[held_count++] = PyUnicode_FromFormat("%U #%u", name, (unsigned)number)))
        return false;
    const char *text = utf8_of(name, held, &held_count);
    bool is_good = text;
    for (size_t i = 0; is_good && i < call->count; i++) {
        described[i].name = utf8_of(PyTuple_GetItem(call->keys, (Py_ssize_t)i), held, &held_count);
        described[i].type = shape_part(shape, i + 1);
        is_good = described[i].name;
    }
    if (is_good) {
        ids->event = litl_define(kind, text, described, call->count);
        ids->end =
            ids->event && kind == LITL_KIND_BEGIN ? litl_define(LITL_KIND_END, text, NULL, 0) : 0;
    }
    while (held_count)
        Py_DecRef(held[--held_count]);
    return is_good;
}

static __attribute__((noinline)) void remember(struct site *site, const struct call *call,
                                               uint64_t shape, struct ids ids)
{
    struct site old = *site;

    Py_XINCREF(call->keys);
    *site = (struct site){new_reference(call->name), call->keys, shape, ids};
    Py_XDECREF(old.name);
    Py_XDECREF(old.keys);
}

bool fields_define(const struct fields *fields, const struct call *call, uint32_t number,
                   struct ids *ids)
{
    if (!KEEPS_OBJECTS || unlikely(number > 1))
        return define(fields->shape, call, number, ids);
    uint64_t hash = (uintptr_t)call->name + 3 * (uint64_t)(uintptr_t)call->keys + fields->shape;
    struct site *site = &sites[hash * 0x9e3779b97f4a7c15u >> (64 - SITE_BITS)];

    if (likely(site->name == call->name && site->keys == call->keys &&
               site->shape == fields->shape)) {
        *ids = site->ids;
        return true;
    }
    if (!define(fields->shape, call, 1, ids))
        return false;
    if (ids->event)
        remember(site, call, fields->shape, *ids);
    return true;
}

void fields_record(const struct fields *fields, litl_id_t id)
{
    struct litl_lane_ *lane = NULL;
    uintptr_t key = litl_key_(litl_gate_now_());
    unsigned char *next = likely(id && !fields->has_text && key != LITL_KEY_OFF_)
                              ? litl_open_(key, id, LITL_RECORD_NAMED_, 8 * fields->count, &lane)
                              : NULL;

    if (unlikely(!next)) {
        litl_emit(id, fields->values);
        return;
    }
    next += LITL_RECORD_HEAD_;
    for (size_t i = 0; i < fields->count; i++, next += 8) {
        uint64_t word = fields->values[i].u;

        /* Keeps the loop from becoming a call of memcpy. */
        __asm__("" : "+r"(word));
        memcpy(next, &word, 8);
    }
    litl_commit_(lane, next);
}

bool call_record(const struct call *call, litl_kind_t kind, uint32_t number)
{
    struct fields fields;
    struct ids ids;

    if (!fields_convert(&fields, kind, call))
        return false;
    bool is_defined = fields_define(&fields, call, number, &ids);
    if (is_defined)
        fields_record(&fields, ids.event);
    fields_release(&fields);
    return is_defined;
}
