/* Command lines, with | between their arguments, and what may be shown of them. */
#include "base/secrets.h"
#include "cases.h"
#include "core/support.h"

static void expect_shown(const char *line, const char *expected)
{
    size_t size = strlen(line);
    char *arguments = malloc(size + 1), *joined = strdup(expected);

    for (size_t i = 0; i <= size; i++)
        arguments[i] = (char)(line[i] == '|' ? 0 : line[i]);
    for (char *bar = joined; (bar = strchr(bar, '|'));)
        *bar = ' ';
    char *shown = secrets_mask(arguments, size + 1);
    assert_string_equal(shown, joined);
    free(shown);
    free(joined);
    free(arguments);
}

/* What must go is between backquotes, which are not part of the line. */
static const char *const masked[] = {
    "app|--password=`x`|next",
    "app|--password=`two words`|next",
    "app|--token|`x`|next",
    "app|--db-password|`-dashed`|--verbose",
    "app|-password|`x`",
    "app|--apiKey=`x`|--aws_secret_access_key|`y`|--client-secret=`z`|--key|`k`",
    "java|-Djavax.net.ssl.keyStorePassword=`x`|-jar|a.jar",
    "env|PGPASSWORD=`x`|KEY=`y`|MYSQL_PWD=`a b`|GITHUB_TOKEN=`z`|HOME=/root|app",
    "env|API_KEY_OPENAI=`x`|DBPASS=`y`|app|--api_keys=`z`|--access-tokens|`t`|--max-tokens|9",
    "app|--encryptionkey=`x`|--userpwd=`a:x`|me:`y`@tcp(host:3306)/db",
    "srun|--export=ALL,HF_TOKEN=`x`|app",
    "spark|--conf|fs.s3a.secret.key=`x`|job",
    "aws|configure|set|aws_secret_access_key|`x`",
    "/usr/bin/mysql|-uroot|-p`x`|db",
    "timeout|5|mysqldump|-p`x`",
    "sshpass|-p|`x`|ssh|host",
    "redis-cli|-a|`x`|ping",
    "docker|login|-u|me|-p|`x`",
    "openssl|enc|-pass|`pass:x`",
    "curl|-u|me:`x`|--user=me:`y`|-ume:`z`|host",
    "psql|postgres://me:`x`@host:5432/db",
    "app|--url=redis://:`p@ss`@host|amqp://me:`a/b`@host/",
    "git|clone|https://`abc123`@host/repo",
    "curl|https://host/?a=1&access_token=`x`&b=2&X-Amz-Signature=`y`",
    "curl|-H|Authorization: `Bearer x y`|-H|X-Api-Key:`x`|-H|Cookie: `a=b; c=d`|host",
    "wget|--header=Authorization: `Basic eDp5`|host",
    "psql|host=db password=`x` user=me",
    "app|Server=db;Pwd=`a b`;User=me",
    "curl|-d|{\"user\":\"me\",\"password\": \"`a\\\"b`\",\"n\":1}",
    "app|`ghp_0123456789abcdefghijklmnopqrstuvwxyz`",
    "sh|-c|TOKEN=`x` app --password `y`; mysql -p`z` && mkdir -p dir",
    "sh|-c|app --password '`two words`' --secret=`\"a b\"` next",
    "sh|-c|export API_KEY=`'a b'`; app",
    "bash|-lc|curl -H 'Authorization: `Bearer x`' https://me:`y`@host",
    "ssh|host|sh -c \"app --token `x`\"",
};

static void masks_what_looks_like_a_secret(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof masked / sizeof *masked; i++) {
        char line[200], expected[200], *to_line = line, *to_expected = expected;
        bool is_secret = false;

        for (const char *at = masked[i]; *at; at++) {
            if (*at != '`')
                *to_line++ = *at;
            else if ((is_secret = !is_secret))
                to_expected = stpcpy(to_expected, "***");
            if (*at != '`' && !is_secret)
                *to_expected++ = *at;
        }
        *to_line = *to_expected = '\0';
        expect_shown(line, expected);
    }
}

static void leaves_ordinary_arguments(void **state)
{
    static const char *const lines[] = {
        "",
        "mkdir|-p|dir|-pthread|-print",
        "mysql|-p|db|-P3306",
        "ssh|-p|22|me@host|ssh://git@host:22/repo|https://host:8080/a@b",
        "llm|--max-tokens|100|--tokenizer=bpe|--keyboard|us|--passes=3|--monkey=1|--author=me",
        "app|--password-file|f|--key-size=256|--no-password|db|--token|--verbose|--password=",
        "passwd|me",
        "./get_token|input",
        "cat|/etc/passwd|secret.txt|next",
        "sh|-c|echo the password is not here; ls -p x"};

    (void)state;
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        expect_shown(lines[i], lines[i]);
}

/* The recorder cuts a long command line anywhere, and a file may hold anything. */
static void stays_within_a_line_that_is_cut_short(void **state)
{
    (void)state;
    expect_shown("sh|-c|app --password 'cut sh", "sh -c app --password ***");
    expect_shown("psql|postgres://me:cut_sh", "psql postgres://me:***");
    for (size_t i = 0; i < sizeof masked / sizeof *masked; i++)
        for (size_t size = 1; size <= strlen(masked[i]); size++) {
            char *cut = memcpy(malloc(size), masked[i], size), *shown = secrets_mask(cut, size);

            assert_in_range(strlen(shown), 1, 3 * size);
            free(shown);
            free(cut);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(masks_what_looks_like_a_secret),
                                       cmocka_unit_test(leaves_ordinary_arguments),
                                       cmocka_unit_test(stays_within_a_line_that_is_cut_short)};

    return RUN_CASES(tests);
}
