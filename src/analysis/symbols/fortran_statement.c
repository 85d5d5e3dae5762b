/* Parses just enough of a statement to find its variables, and whatever else it may allocate. */
#include "config.h"

#include "analysis/symbols/fortran_statement.h"

#include "base/bytes.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define NESTING_MAX 32

typedef char name_t[FORTRAN_NAME_MAX + 1];

struct parser {
    const struct fortran_scope *scope;
    struct fortran_allocation *allocation;
    name_t assigned; /* the first name on the left of an assignment */
    unsigned nesting, subscript_nesting;
};

static bool is_in(char letter, const char *set)
{
    return letter && strchr(set, letter);
}

static bool take(const char **at, const char *text)
{
    bool is_there = !strncmp(*at, text, strlen(text));

    *at += is_there ? strlen(text) : 0;
    return is_there;
}

static bool take_name(const char **at, name_t name)
{
    size_t size = is_in(**at, LETTERS) ? strspn(*at, LETTERS DIGITS "_$") : 0;

    if (!size || size > FORTRAN_NAME_MAX)
        return false;
    *(char *)mempcpy(name, *at, size) = '\0';
    *at += size;
    return true;
}

/* The first of these characters, or a closing bracket, outside all brackets; else the text's end.
 */
static const char *find_outside(const char *at, const char *stops)
{
    for (size_t depth = 0; *at && (depth || !(is_in(*at, stops) || is_in(*at, ")]"))); at++)
        depth += (size_t)is_in(*at, "([") - (size_t)is_in(*at, ")]");
    return at;
}

/* These inquire or work element by element, and so need no array of their own. */
static bool is_simple_intrinsic(const char *name)
{
    static const char *const names[] = {
        "abs",  "aimag", "allocated", "associated", "ceiling", "cmplx",  "conjg",   "cos",
        "dble", "exp",   "floor",     "int",        "kind",    "lbound", "len",     "len_trim",
        "log",  "max",   "min",       "mod",        "modulo",  "nint",   "present", "real",
        "sign", "sin",   "size",      "sqrt",       "tan",     "tanh",   "ubound"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

/* With one argument, these give a scalar and become a loop. */
static bool is_simple_reduction(const char *name, const char *arguments)
{
    static const char *const names[] = {"all",    "any",     "count", "maxval",
                                        "minval", "product", "sum"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return *arguments == '(' && *find_outside(arguments + 1, ",") == ')';
    return false;
}

static void check_expression(struct parser *parser, const char *at, const char *end);

/* Takes what is in brackets here, if anything is. */
static bool take_subscripts(struct parser *parser, const char **at)
{
    const char *end = is_in(**at, "([") ? find_outside(*at + 1, "") : NULL;

    if (!end || !*end)
        return false;
    if ((*at)[1] == '/' || ++parser->nesting > NESTING_MAX)
        parser->allocation->may_need_temporaries = true;
    else
        check_expression(parser, *at + 1, end);
    parser->nesting -= (*at)[1] != '/';
    *at = end + 1;
    return true;
}

struct designator {
    struct fortran_entity entity;
    name_t first;
    const char *after_first;
    bool is_known, has_subscripts, ends_in_subscripts;
};

static bool add_text(struct fortran_allocation *allocation, const char *text)
{
    size_t size = strlen(text);

    if (!vec_reserve(&allocation->names, allocation->names.count + size + 1))
        return false;
    memcpy(allocation->names.items + allocation->names.count, text, size + 1);
    allocation->names.count += size;
    return true;
}

/* Such as grid%cells(i)%u(n). If it `is_allocated`, its names alone go to the result. */
static bool take_designator(struct parser *parser, const char **at, bool is_allocated,
                            struct designator *designator)
{
    struct fortran_allocation *allocation = parser->allocation;
    const char *before = allocation->count ? FORTRAN_SEPARATOR : "";
    name_t name;

    *designator = (struct designator){.is_known = true};
    allocation->count += is_allocated;
    do {
        if (!take_name(at, name) ||
            (is_allocated && !(add_text(allocation, before) && add_text(allocation, name))))
            return false;
        before = "%";
        if (*designator->first) {
            designator->is_known =
                designator->is_known && fortran_find_component(&designator->entity, name);
        } else {
            memcpy(designator->first, name, strlen(name) + 1);
            designator->after_first = *at;
            designator->is_known = fortran_find_variable(parser->scope, name, &designator->entity);
        }
        parser->subscript_nesting += designator->is_known;
        for (designator->ends_in_subscripts = false; take_subscripts(parser, at);)
            designator->has_subscripts = designator->ends_in_subscripts = true;
        parser->subscript_nesting -= designator->is_known;
    } while (take(at, "%"));
    return true;
}

static bool is_simple_operand(const struct parser *parser, const struct designator *operand)
{
    const struct fortran_entity *entity = &operand->entity;

    /* What is left is a named constant, a keyword or a function. */
    if (!operand->is_known)
        return !operand->has_subscripts || is_simple_intrinsic(operand->first) ||
               is_simple_reduction(operand->first, operand->after_first);
    if (operand->ends_in_subscripts && !entity->is_array)
        return false;
    /* An array among subscripts may be copied first. */
    return !*parser->assigned || (entity->is_intrinsic && !entity->may_alias &&
                                  !(entity->is_array && parser->subscript_nesting) &&
                                  strcmp(operand->first, parser->assigned) != 0);
}

/* An operator that the program defines is a function. */
static bool take_dotted_word(const char **at)
{
    static const char *const words[] = {".not.",  ".and.",   ".or.", ".eqv.", ".neqv.",
                                        ".true.", ".false.", ".eq.", ".ne.",  ".lt.",
                                        ".le.",   ".gt.",    ".ge."};
    size_t size = strspn(*at + 1, LETTERS);

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (take(at, words[i]))
            return true;
    return !(size && (*at)[size + 1] == '.') && take(at, ".");
}

static void check_expression(struct parser *parser, const char *at, const char *end)
{
    struct designator operand;
    bool is_simple = true;

    while (is_simple && at < end)
        if (is_in(*at, LETTERS))
            is_simple = take_designator(parser, &at, false, &operand) &&
                        is_simple_operand(parser, &operand);
        else if (is_in(*at, DIGITS))
            at += strspn(at, LETTERS DIGITS "_");
        else if (*at == '.')
            is_simple = take_dotted_word(&at);
        else if (*at == '(')
            is_simple = take_subscripts(parser, &at);
        else
            is_simple = !take(&at, "//") && is_in(*at++, "+-*/<>=,:");
    parser->allocation->may_need_temporaries |= !is_simple;
}

/* SOURCE= and MOLD= work on a copy of all but a whole variable or a constant. */
static void check_source(struct parser *parser, const char *at, const char *end)
{
    struct designator source;

    at += is_in(*at, "+-");
    if (is_in(*at, DIGITS ".'") && at + strspn(at, LETTERS DIGITS "_.'") == end)
        return;
    if (!take_designator(parser, &at, false, &source) || at != end || source.ends_in_subscripts ||
        (source.has_subscripts && !source.is_known))
        parser->allocation->may_need_temporaries = true;
}

static bool parse_allocate(struct parser *parser, const char *at)
{
    const char *end = find_outside(at, ":");
    bool has_source = false, is_intrinsic = true;
    struct designator object;
    name_t word;

    if (end[0] == ':' && end[1] == ':') {
        if (take_name(&at, word))
            take_subscripts(parser, &at);
        at = end + 2;
    }
    do {
        if (*find_outside(at, ",=") != '=') {
            if (!take_designator(parser, &at, true, &object) || !object.is_known)
                return false;
            is_intrinsic &= object.entity.is_intrinsic;
            continue;
        }
        parser->allocation->has_status |= take(&at, "stat=");
        bool is_source = take(&at, "source=");
        end = find_outside(at, ",");
        if (is_source || take(&at, "mold="))
            check_source(parser, at, end);
        has_source |= is_source;
        at = end;
    } while (take(&at, ","));
    parser->allocation->copies_components = has_source && !is_intrinsic;
    return parser->allocation->count && !strcmp(at, ")");
}

static bool parse_assignment(struct parser *parser, const char *at)
{
    struct designator left;

    parser->allocation->is_assignment = true;
    if (!take_designator(parser, &at, true, &left) || !left.is_known || left.ends_in_subscripts ||
        !left.entity.is_allocatable || !left.entity.is_intrinsic || !take(&at, "=") || *at == '>')
        return false;
    memcpy(parser->assigned, left.first, sizeof left.first);
    check_expression(parser, at, at + strlen(at));
    return !parser->allocation->may_need_temporaries;
}

bool fortran_parse_allocation(const char *statement, const struct fortran_scope *scope,
                              struct fortran_allocation *allocation)
{
    struct parser parser = {scope, .allocation = allocation};
    const char *at = statement + strspn(statement, DIGITS);

    /* No word is reserved, so only an = outside all brackets tells an assignment. */
    if (!strncmp(at, "if(", strlen("if(")) && *find_outside(at + strlen("if("), "") == ')' &&
        is_in(find_outside(at + strlen("if("), "")[1], LETTERS)) {
        at += strlen("if");
        take_subscripts(&parser, &at);
    }
    if (*find_outside(at, "=") == '=')
        return parse_assignment(&parser, at);
    return take(&at, "allocate(") && parse_allocate(&parser, at);
}
