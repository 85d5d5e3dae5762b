/* Runs each test in a folder of its own, and the programs that it traces in child processes. */
#ifndef RELIABILITY_HARNESS_H
#define RELIABILITY_HARNESS_H

#include "config.h"

#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "cases.h"
#include "reliability/ledger.h"

extern struct ledger *ledger;

int harness_set_up(void **state);
int harness_tear_down(void **state);
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define CASE(name) cmocka_unit_test_setup_teardown(name, harness_set_up, harness_tear_down)
#define RUN_TESTS(...)                                   \
    int main(void)                                       \
    {                                                    \
        const struct CMUnitTest tests[] = {__VA_ARGS__}; \
        return RUN_CASES(tests);                         \
    }

/* Empties the folder and the ledger, for the next round of a test. Failures quote the label. */
void start_round(const char *label_format, ...) __attribute__((format(printf, 1, 2)));
void label_round(const char *label_format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test. In a child, it ends the child, whose parent then fails the test. */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define require(test) ((test) ? (void)0 : give_up("%s:%d: not true: %s", __FILE__, __LINE__, #test))
#define require_equal(got, wanted) compare_numbers(got, wanted, __FILE__, __LINE__, #got)
void compare_numbers(uint64_t got, uint64_t wanted, const char *file, int line, const char *what);
void require_text(const char *text, const char *part);

/* A child has its stdout and stderr in files. Waiting checks that stdout is empty, and gives the
 * exit status, or 128 and the signal's number. */
#define KILLED (128 + SIGKILL)
pid_t child_start(void (*program)(void));
int child_wait(pid_t child);
void child_run(void (*program)(void), int status);
bool child_is_in_program(void);
const char *child_stderr(void);
size_t warning_count(void);

/* Has the kernel kill the caller after this many microseconds. */
void kill_after(uint64_t microseconds);
_Noreturn void sleep_forever(void);

/* Runs a shell command with the built commands on PATH, and checks its status. The two calls
 * after it give its output. */
void shell(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *shell_stdout(void);
const char *shell_stderr(void);

/* Builds old_writer.c against LiTL 0.1.9 as ./old. It runs on that library unless told not to. */
void build_old_writer(void);

/* The contents have a zero byte after them, and are the caller's to free. */
uint8_t *file_load(const char *path, size_t *size);
void file_store(const char *path, const void *data, size_t size);
size_t file_count(const char *pattern);
size_t line_count(const char *text);

/* Zeroed memory that children share with the test. It lasts until the program ends. */
void *shared_memory(size_t size);

/* The same numbers in every run of a test. */
uint64_t draw(uint64_t limit);

#endif
