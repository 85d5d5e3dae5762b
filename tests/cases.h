/* Runs the cases of a cmocka program that LITL_CASES, a regular expression, chooses. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

/* Gives the exit status: 0 only if there were cases and all passed. */
static inline int run_chosen_cases(const struct CMUnitTest *all, size_t count)
{
    const char *pattern = getenv("LITL_CASES");
    static struct CMUnitTest chosen[256];
    size_t chosen_count = 0;
    regex_t regex;

    if (count > sizeof chosen / sizeof *chosen)
        abort();
    pattern = pattern && *pattern ? pattern : ".";
    if (!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB)) {
        for (size_t i = 0; i < count; i++)
            if (!regexec(&regex, all[i].name, 0, NULL, 0))
                chosen[chosen_count++] = all[i];
        regfree(&regex);
    }
    if (!chosen_count)
        printf("Bail out! No case matches '%s'.\n", pattern);
    return !chosen_count || _cmocka_run_group_tests("tests", chosen, chosen_count, NULL, NULL);
}

#define RUN_CASES(cases) run_chosen_cases(cases, sizeof(cases) / sizeof *(cases))

#endif
