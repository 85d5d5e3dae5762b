/* Reads limits as people type them, and refuses those that could mean two things. */
#include "config.h"

#include "utils/common/limit.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <unistd.h>

#include "base/parse.h"
#include "utils/common/must.h"

#define WHOLE 1000000 /* as a share */
#define DIGITS "0123456789"
#define SPACES " \t"

/* A comma or an underscore must be followed by three digits, so 1,5G is no 15G. False if not. */
static bool copy_without_separators(char *to, size_t room, const char *text)
{
    bool is_in_fraction = false;

    if (strlen(text) >= room)
        return false;
    for (const char *at = text; *at; at++) {
        is_in_fraction |= *at == '.';
        if (*at != ',' && *at != '_')
            *to++ = *at;
        else if (at == text || *text == '0' || is_in_fraction || !isdigit((unsigned char)at[-1]) ||
                 strspn(at + 1, DIGITS) != 3)
            return false;
    }
    *to = '\0';
    return true;
}

/* Gives what follows a number such as 12, 1.5 or 1e6; null if there is none. */
static const char *read_decimal(const char *text, long double *number)
{
    char *end;

    if (!*text || !strchr(DIGITS ".", *text) || strpbrk(text, "xX"))
        return NULL;
    *number = strtold(text, &end);
    return end == text ? NULL : end;
}

static bool round_to(long double number, uint64_t *amount)
{
    *amount = number < 1e19L ? (uint64_t)(number + 0.5L) : 0;
    return number < 1e19L;
}

static bool read_count(const char *text, uint64_t *count)
{
    static const char *const units[] = {"", "k", "m", "g"};
    long double number;
    const char *rest = read_decimal(text, &number);

    for (size_t i = 0; rest && i < COUNT_OF(units); i++, number *= 1000)
        if (parse_is_word(rest, units[i]))
            return round_to(number, count) && fabsl(number - (long double)*count) < 1e-3L;
    return false;
}

/* A whole job's memory goes beyond the units of the other options. */
static bool read_size(char *text, uint64_t *bytes)
{
    char *tera = strpbrk(text, "tT");

    if (tera)
        *tera = 'g';
    return parse_size(text, bytes) && !(tera && __builtin_mul_overflow(*bytes, 1024, bytes));
}

static bool read_share(const char *text, uint64_t *share)
{
    long double number;
    const char *rest = read_decimal(text, &number);

    return rest && parse_is_word(rest, "%") && round_to(number * (WHOLE / 100.0L), share);
}

static bool read_amount(struct limit *limit, const char *text, bool has_sign)
{
    char plain[64];

    if (!copy_without_separators(plain, sizeof plain, text))
        return false;
    limit->form = !has_sign ? LIMIT_FIXED : strchr(plain, '%') ? LIMIT_BY_SHARE : LIMIT_BY_AMOUNT;
    if (limit->unit == UNIT_SHARE)
        return read_share(plain, &limit->amount) && limit->amount <= WHOLE;
    if (limit->form == LIMIT_BY_SHARE)
        return read_share(plain, &limit->amount);
    return limit->unit == UNIT_BYTES  ? read_size(plain, &limit->amount)
           : limit->unit == UNIT_TIME ? parse_duration(plain, &limit->amount)
                                      : read_count(plain, &limit->amount);
}

static const char *examples_of(enum unit unit)
{
    return unit == UNIT_BYTES   ? "2G or 1.5MiB, or with --baseline +10% or +50M"
           : unit == UNIT_COUNT ? "1M or 1,000,000, or with --baseline +10% or +500"
           : unit == UNIT_TIME  ? "90s, 2min or REGION=250ms, or with --baseline REGION=+10%"
                                : "80%, or with --baseline -5%";
}

void limits_add(struct limits *limits, const struct command *command, const char *option,
                const char *text, enum unit unit)
{
    const char *equals = unit == UNIT_TIME ? strrchr(text, '=') : NULL;
    const char *at = equals ? equals + 1 : text;
    struct limit limit = {option, at += strspn(at, SPACES), .unit = unit};
    bool has_sign = *at == (unit == UNIT_SHARE ? '-' : '+');

    if (equals) {
        limit.name = text + strspn(text, SPACES);
        limit.name_size = (size_t)(equals - limit.name);
        while (limit.name_size && strchr(SPACES, limit.name[limit.name_size - 1]))
            limit.name_size--;
    }
    at += has_sign;
    if ((equals && !limit.name_size) || !read_amount(&limit, at + strspn(at, SPACES), has_sign))
        cli_usage_error(command, "\"%s\" is not a limit for --%s; try %s", text, option,
                        examples_of(unit));
    must_push(&limits->list, limit);
}

static void add_copy(struct limits *limits, const char *path)
{
    char *copy = strdup(path);

    must(copy);
    must_push(&limits->baseline, copy);
}

/* An option takes one word, so the shell cannot be left to expand a pattern. One that matches
 * nothing stays, to be refused as any missing file is. */
void limits_add_baseline(struct limits *limits, const char *text)
{
    glob_t found = {0};
    int result = access(text, F_OK) ? glob(text, 0, NULL, &found) : GLOB_NOMATCH;

    must(result != GLOB_NOSPACE);
    if (result)
        add_copy(limits, text);
    for (size_t i = 0; !result && i < found.gl_pathc; i++)
        add_copy(limits, found.gl_pathv[i]);
    globfree(&found);
}

void limits_check(const struct limits *limits, const struct command *command, const char *options)
{
    if (!limits->list.count)
        cli_usage_error(command, "check needs a limit: give %s", options);
    VEC_FOR_EACH (limit, &limits->list)
        if (limit.form != LIMIT_FIXED && !limits->baseline.count)
            cli_usage_error(command, "--%s %s is a change; name the run to compare with --baseline",
                            limit.option, limit.text);
}

void limits_free(struct limits *limits)
{
    VEC_FOR_EACH (path, &limits->baseline)
        free(path);
    free(limits->baseline.items);
    free(limits->list.items);
}

uint64_t limit_resolve(const struct limit *limit, uint64_t baseline)
{
    uint64_t change =
        limit->form == LIMIT_BY_SHARE
            ? (uint64_t)MIN((long double)baseline * (long double)limit->amount / WHOLE, 1e19L)
            : limit->amount;

    if (limit->form == LIMIT_FIXED)
        return limit->amount;
    return limit->unit == UNIT_SHARE ? baseline - MIN(change, baseline)
                                     : baseline + MIN(change, UINT64_MAX - baseline);
}
