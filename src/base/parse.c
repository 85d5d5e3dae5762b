/* Parses numbers with units, and words. */
#include "base/parse.h"

#include "base/bytes.h"

struct unit {
    const char *name;
    uint64_t factor;
};

static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static unsigned digit_value(char letter)
{
    if (letter >= '0' && letter <= '9')
        return (unsigned)(letter - '0');
    return lower(letter) >= 'a' ? (unsigned)(lower(letter) - 'a' + 10) : 99;
}

/* Returns the text after the digits; null if there are none or too many. */
static const char *read_digits(const char *text, unsigned base, uint64_t *number)
{
    const char *start = text;

    for (*number = 0; digit_value(*text) < base; text++)
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit_value(*text), number))
            return NULL;
    return text == start ? NULL : text;
}

bool parse_is_word(const char *text, const char *lower_case_word)
{
    for (text = skip_spaces(text); *lower_case_word; text++, lower_case_word++)
        if (lower(*text) != *lower_case_word)
            return false;
    return !*skip_spaces(text);
}

bool parse_number(const char *text, uint64_t *number)
{
    uint64_t value;

    text = skip_spaces(text);
    bool hex = text[0] == '0' && lower(text[1]) == 'x';
    text = read_digits(hex ? text + 2 : text, hex ? 16 : 10, &value);
    if (!text || *skip_spaces(text))
        return false;
    *number = value;
    return true;
}

bool parse_range(const char **list, uint64_t *first, uint64_t *last)
{
    size_t size = strcspn(*list, ",");
    uint64_t low, high;
    char copy[64];

    if (size >= sizeof copy)
        return false;
    memcpy(copy, *list, size);
    copy[size] = '\0';
    char *dash = strchr(copy, '-');
    if (dash)
        *dash = '\0';
    if (!parse_number(copy, &low) || !parse_number(dash ? dash + 1 : copy, &high) || low > high)
        return false;
    *first = low;
    *last = high;
    *list = (*list)[size] ? *list + size + 1 : NULL;
    return true;
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
    uint64_t whole = 0, part = 0;

    text = skip_spaces(text);
    if (*text != '.' && !(text = read_digits(text, 10, &whole)))
        return false;
    const char *fraction = text;
    if (*text == '.') {
        for (fraction = ++text; digit_value(*text) < 10;)
            text++;
        if (text == fraction)
            return false;
    }
    while (units->name && !parse_is_word(text, units->name))
        units++;
    if (!units->name)
        return false;
    while (text > fraction)
        part = (part + digit_value(*--text) * units->factor) / 10;
    if (__builtin_mul_overflow(whole, units->factor, &whole) ||
        __builtin_add_overflow(whole, part, &whole))
        return false;
    *result = whole;
    return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},         {"b", 1},         {"k", 1 << 10},
                                        {"kb", 1 << 10}, {"kib", 1 << 10}, {"m", 1 << 20},
                                        {"mb", 1 << 20}, {"mib", 1 << 20}, {"g", 1 << 30},
                                        {"gb", 1 << 30}, {"gib", 1 << 30}, {NULL, 0}};

    return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"", 1000000000}, {"s", 1000000000},    {"ms", 1000000},      {"us", 1000},
        {"ns", 1},        {"min", 60000000000}, {"h", 3600000000000}, {NULL, 0}};

    return parse_quantity(text, units, nanoseconds);
}

bool parse_switch(const char *text, bool *on)
{
    static const char *const words[] = {"0", "1", "off", "on", "false", "true", "no", "yes"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (parse_is_word(text, words[i])) {
            *on = i % 2;
            return true;
        }
    return false;
}
