/* The lists that secrets.c goes by. */
#include "config.h"

#include "base/secret_names.h"

#include <strings.h>

#include "base/bytes.h"

/* Not ctype.h, since the reader may run in a program with any locale. */
static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* `words` has a space after each. */
static bool is_listed(const char *words, const char *part, size_t size, bool may_be_ending)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + 1)
        if ((length == size || (may_be_ending && length < size)) &&
            !strncasecmp(part + size - length, words, length))
            return true;
    return false;
}

/* Names have parts, as in api_key and apiKey. Gives where the one that ends at `end` starts. */
static size_t part_start(const char *name, size_t end)
{
    size_t at = end;

    while (at && (is_lower(name[at - 1]) || is_upper(name[at - 1])) &&
           !(at < end && is_upper(name[at]) && is_lower(name[at - 1])))
        at--;
    return at;
}

bool secret_is_name(const char *name, size_t size)
{
    /* A secret wherever they stand, also at the end of a part, as in PGPASSWORD. */
    static const char strong[] = "password passwords passwd passphrase passcode secret secrets "
                                 "token apikey accesskey secretkey privatekey authkey credential "
                                 "credentials authorization cookie sshpass storepass keypass "
                                 "accesstokens apikeys dbpass userpass userpwd encryptionkey "
                                 "signingkey masterkey licensekey ";
    /* A secret as the last part. */
    static const char weak[] = "pass pwd pw key auth pat jwt bearer creds sig signature psk otp "
                               "pin passin passout requirepass masterauth sessionid ";
    /* As the last part, they make it something about a secret. */
    static const char harmless[] = "file path dir stdin fd prompt type size length len count limit "
                                   "name env mode method timeout ttl ";
    /* Before "key" or "tokens", they make it a secret wherever it stands. */
    static const char kinds_of_key[] = "api access private auth encryption signing master license ";
    bool is_last = true, is_before_key = false;

    while (size) {
        size_t start = part_start(name, size), length = size - start;

        if (!length) {
            size--;
            continue;
        }
        if (is_last && is_listed(harmless, name + start, length, false))
            return false;
        if (is_listed(strong, name + start, length, true) ||
            (is_before_key && is_listed(kinds_of_key, name + start, length, false)) ||
            (is_last && is_listed(weak, name + start, length, false)))
            return true;
        is_last = false;
        is_before_key = is_listed("key keys tokens ", name + start, length, false);
        size = start;
    }
    return false;
}

bool secret_is_token(const char *word, size_t size)
{
    enum { SHORTEST = 20 };
    static const char *const starts[] = {"ghp_",     "gho_",     "ghs_",  "ghu_", "github_pat_",
                                         "glpat-",   "xoxb-",    "xoxp-", "sk-",  "sk_live_",
                                         "sk_test_", "hf_",      "AKIA",  "ASIA", "AIza",
                                         "eyJ",      "pypi-AgE", "npm_",  "hvs."};
    bool has_digit_or_capital = false;

    if (size < SHORTEST)
        return false;
    for (size_t i = 0; i < size; i++)
        has_digit_or_capital |= is_upper(word[i]) || (word[i] >= '0' && word[i] <= '9');
    for (size_t i = 0; has_digit_or_capital && i < COUNT_OF(starts); i++)
        if (!strncmp(word, starts[i], strlen(starts[i])))
            return true;
    return false;
}

const struct secret_options *secret_options_of(const char *word, size_t size)
{
    /* A name that ends in * stands for all that start so. */
    static const struct secret_options programs[] = {
        {"mysql*", "p", "", ""},      {"mariadb*", "p", "", ""}, {"mongo*", "p", "p", ""},
        {"sshpass", "p", "p", ""},    {"login", "p", "p", ""},   {"redis-cli", "", "a", ""},
        {"7z*", "p", "", ""},         {"rar", "p", "", ""},      {"unrar", "p", "", ""},
        {"zip", "P", "P", ""},        {"unzip", "P", "P", ""},   {"sqlcmd", "P", "P", ""},
        {"ipmitool", "P", "P", ""},   {"ldap*", "w", "w", ""},   {"openssl", "", "kK", ""},
        {"mosquitto_*", "", "P", ""}, {"curl", "", "", "uU"},    {"smbclient", "", "", "U"},
        {"lftp", "", "", "u"}};
    const char *slash = memrchr(word, '/', size), *base = slash ? slash + 1 : word;

    size -= (size_t)(base - word);
    for (size_t i = 0; size && i < COUNT_OF(programs); i++) {
        const char *name = programs[i].program;
        size_t length = *name == *base ? strcspn(name, "*") : 0;

        if (length && (name[length] ? size >= length : size == length) &&
            !memcmp(base, name, length))
            return &programs[i];
    }
    return NULL;
}
