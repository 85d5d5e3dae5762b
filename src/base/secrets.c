/* Marks the secret bytes of each argument. An argument with spaces or quotes may be a script, so
 * its words are then looked at as arguments in turn. */
#include "config.h"

#include "base/secrets.h"

#include <stdlib.h>
#include <strings.h>

#include "base/bytes.h"
#include "base/secret_names.h"

#define MASK "***"
#define NAME_BYTES_MAX 100
#define LOGIN_BYTES_MAX 4096
#define DEPTH_MAX 4

struct line {
    const char *text;
    bool *is_secret; /* for each byte */
};

/* What the words so far say of the next one. */
struct context {
    const struct secret_options *options;
    enum { NEXT_PLAIN, NEXT_SECRET, NEXT_SECRET_UNLESS_OPTION, NEXT_LOGIN } next;
};

static bool is_among(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_name_byte(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
           c == '-' || c == '.';
}

static bool is_word(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) == strlen(word) && !strncasecmp(at, word, strlen(word));
}

static const char *find_any(const char *at, const char *end, const char *set)
{
    while (at < end && !is_among(*at, set))
        at++;
    return at;
}

static const char *skip_any(const char *at, const char *end, const char *set)
{
    while (at < end && is_among(*at, set))
        at++;
    return at;
}

static void hide(const struct line *line, const char *from, const char *to)
{
    if (from < to)
        memset(line->is_secret + (from - line->text), true, (size_t)(to - from));
}

/* Given an opening quote, finds the closing one, or the end. */
static const char *find_closing(const char *quote, const char *end)
{
    const char *at = quote + 1;

    while (at < end && *at != *quote)
        at += *at == '\\' && *quote == '"' && at + 1 < end ? 2 : 1;
    return at;
}

/* The end of a shell's word. */
static const char *find_word_end(const char *at, const char *end)
{
    while (at < end && !is_among(*at, " \t\n;|&")) {
        if (is_among(*at, "'\""))
            at = find_closing(at, end);
        else if (*at == '\\')
            at++;
        at += at < end;
    }
    return at;
}

static void hide_login(const struct line *line, const char *at, const char *end)
{
    const char *separator = find_any(at, end, ":%,");

    if (separator < end)
        hide(line, separator + 1, end);
}

/* USER:PASSWORD@HOST, or TOKEN@HOST on the web. `at` follows the scheme's slashes. Passwords come
 * with slashes and @ in them, though they should not. */
static const char *hide_in_url(const struct line *line, const char *at, const char *end,
                               bool is_web)
{
    const char *stop = find_any(at, at + MIN(end - at, LOGIN_BYTES_MAX), " \t\n\"");
    const char *path = find_any(at, stop, "/");
    const char *colon = find_any(at, path, ":");
    bool has_password = colon < path && skip_any(colon + 1, path, "0123456789") < path;
    const char *sign = memrchr(at, '@', (size_t)(path - at));

    if (!sign && has_password)
        sign = memchr(path, '@', (size_t)(stop - path));
    if (sign && colon < sign)
        hide(line, colon + 1, sign);
    else if (sign && is_web)
        hide(line, at, sign);
    else if (!sign && has_password && path == end && *at != '[')
        hide(line, colon + 1, end); /* the recorder has cut the line short */
    return sign ? sign : at;
}

/* After a secret's name: =VALUE, : VALUE or ":"VALUE". Returns where to go on. `before` is the byte
 * before the name, or 0 if it starts the word, whose whole rest is then the value. */
static const char *hide_value(const struct line *line, const char *at, const char *end, char before,
                              bool may_be_script)
{
    const char *sign = skip_any(at, end, "\\'\" "), *stop;

    if (sign == end || !is_among(*sign, "=:"))
        return at;
    const char *value = skip_any(sign + 1, end, *sign == ':' || sign[-1] == ' ' ? " " : "");
    if (!before) {
        stop = may_be_script && *sign == '=' ? find_word_end(value, end) : end;
    } else if (value < end && is_among(*value, "'\"")) {
        stop = find_closing(value, end);
        value++;
    } else if (is_among(before, "?&")) {
        stop = find_any(value, end, "&# \t\n'\"");
    } else if (*sign == ':' && sign == at) {
        stop = find_any(value, end, "\n'\""); /* a header, such as "Authorization: Basic X" */
    } else {
        stop = before == ';' ? find_any(value, end, ";") : find_word_end(value, end);
    }
    hide(line, value, stop);
    return stop;
}

/* What shows within one word. */
static void hide_within(const struct line *line, const char *start, const char *end,
                        bool may_be_script)
{
    for (const char *at = start; at < end;) {
        const char *name = at;

        while (at < end && is_name_byte(*at))
            at++;
        size_t size = (size_t)(at - name);
        if (!size)
            at++;
        else if (end - at > 3 && !memcmp(at, "://", 3))
            at = hide_in_url(line, at + 3, end,
                             is_word(name, at, "http") || is_word(name, at, "https"));
        else if (name == start && at < end && *at == ':' &&
                 memmem(at, (size_t)(end - at), "@tcp(", 5))
            at = hide_in_url(line, name, end, false); /* a data source of Go's MySQL driver */
        else if (secret_is_token(name, size) && (name == start || name[-1] != '/'))
            hide(line, name, at);
        else if (at < end && size <= NAME_BYTES_MAX && is_among(*at, "=:\\'\" ") &&
                 secret_is_name(name, size))
            at = hide_value(line, at, end, (char)(name == start ? 0 : name[-1]), may_be_script);
    }
}

static void look_at_option(const struct line *line, struct context *context, const char *at,
                           const char *end)
{
    const struct secret_options *options = context->options;
    const char *name = skip_any(at, end, "-"), *sign = find_any(name, end, "= ");
    size_t size = (size_t)(end - name);

    if (options && name == at + 1 && size) {
        if (is_among(*name, options->joined))
            hide(line, name + 1, end);
        else if (is_among(*name, options->logins))
            hide_login(line, name, end);
        if (size == 1 && is_among(*name, options->separate))
            context->next = NEXT_SECRET;
        else if (size == 1 && is_among(*name, options->logins))
            context->next = NEXT_LOGIN;
    }
    if (is_word(name, sign, "user") || is_word(name, sign, "proxy-user")) {
        hide_login(line, sign, end);
        context->next = sign == end ? NEXT_LOGIN : NEXT_PLAIN;
    } else if (sign == end && size <= NAME_BYTES_MAX && strncmp(name, "no-", MIN(size, 3)) != 0 &&
               secret_is_name(name, size)) {
        context->next = NEXT_SECRET_UNLESS_OPTION;
    }
}

static void look_at_word(const struct line *line, struct context *context, const char *at,
                         const char *end, bool may_be_script)
{
    bool is_option = at < end && *at == '-', is_long = is_option && end - at > 1 && at[1] == '-';
    unsigned next = context->next;

    context->next = NEXT_PLAIN;
    if (next == NEXT_SECRET ||
        (next == NEXT_SECRET_UNLESS_OPTION && !is_long && !(is_option && end - at <= 2))) {
        hide(line, at, end);
        return;
    }
    if (next == NEXT_LOGIN)
        hide_login(line, at, end);
    hide_within(line, at, end, may_be_script);
    if (is_option) {
        look_at_option(line, context, at, end);
    } else if (is_word(at, end, "bearer")) {
        context->next = NEXT_SECRET;
    } else if (find_any(at, end, " ") == end) {
        const struct secret_options *options = secret_options_of(at, (size_t)(end - at));

        context->options = options ? options : context->options;
        /* As in: aws configure set aws_secret_access_key VALUE. A plain word is too often a name.
         */
        if (find_any(at, end, "_") < end && find_any(at, end, "./=:") == end &&
            end - at <= NAME_BYTES_MAX && at != line->text &&
            secret_is_name(at, (size_t)(end - at)))
            context->next = NEXT_SECRET_UNLESS_OPTION;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEPTH_MAX */
static void look_at_script(const struct line *line, const char *at, const char *end, unsigned depth)
{
    struct context context = {0};

    while ((at = skip_any(at, end, " \t(`")) < end) {
        const char *stop = find_word_end(at, end), *quote = find_any(at, stop, "'\"");

        if (stop == at) {
            context = (struct context){0}; /* another command follows */
            at++;
            continue;
        }
        bool is_quoted = quote == at && find_closing(at, stop) == stop - 1;
        look_at_word(line, &context, at + is_quoted, stop - is_quoted, false);
        while (quote < stop && depth < DEPTH_MAX) {
            const char *closing = find_closing(quote, stop);

            look_at_script(line, quote + 1, closing, depth + 1);
            quote = closing < stop ? find_any(closing + 1, stop, "'\"") : stop;
        }
        at = stop;
    }
}

static void look_at_arguments(const struct line *line, const char *end)
{
    struct context context = {0};
    bool follows_c = false;

    for (const char *at = line->text, *stop; at < end; at = stop + 1) {
        stop = at + strnlen(at, (size_t)(end - at));
        look_at_word(line, &context, at, stop, follows_c);
        if (find_any(at, stop, " \t\n") < stop)
            look_at_script(line, at, stop, 0);
        /* Only after sh -c or -lc does a space end the value in "TOKEN=a b". */
        follows_c = stop - at >= 2 && stop - at <= 4 && *at == '-' && stop[-1] == 'c';
        if (stop == end)
            break;
    }
}

char *secrets_mask(const char *arguments, size_t size)
{
    size -= size && !arguments[size - 1];
    struct line line = {arguments, calloc(size + 1, sizeof(bool))};
    char *masked = line.is_secret ? malloc(size * strlen(MASK) + 1) : NULL, *to = masked;

    if (masked) {
        look_at_arguments(&line, arguments + size);
        for (size_t i = 0; i < size; i++)
            if (!line.is_secret[i])
                *to++ = (char)(arguments[i] ? arguments[i] : ' ');
            else if (!i || !line.is_secret[i - 1])
                to = stpcpy(to, MASK);
        *to = '\0';
    }
    free(line.is_secret);
    return masked;
}
