/* Checks each value in the output of litl_print -f, on stdin. Usage: table counting|random COUNT */
#include <string.h>

#include "values.h"

static uint64_t read_word(char **at)
{
    uint64_t word = 0;

    for (unsigned shift = 0; shift < 64; shift += 8)
        word |= (uint64_t)strtoul(*at, at, 16) << shift;
    return word;
}

int main(int argc, char **argv)
{
    static struct check check;
    char line[256];

    if (argc != 3)
        die("usage: table counting|random COUNT");
    values_are_random = !strcmp(argv[1], "random");
    while (fgets(line, sizeof line, stdin)) {
        char *at = line;
        uint64_t time = strtoull(at, &at, 10), id = strtoull(at, &at, 10);

        if (!strstr(at, "Packed"))
            continue;
        at = strrchr(at, '\t');
        uint64_t number = read_word(&at);
        check_event(&check, id, time, (struct pair){number, read_word(&at)});
    }
    if (check.count != strtoull(argv[2], NULL, 10))
        die("the table does not have as many events as were written");
    return 0;
}
