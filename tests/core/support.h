/* What the C tests share: a folder for each case, seeded numbers, a clock, and checked reading. */
#ifndef CORE_SUPPORT_H
#define CORE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/bytes.h"
#include "litl_reader.h"
#include "litl_write.h"

#define CASE(name) static void name(void **state __attribute__((unused)))

/* Runs a case in an empty folder, on the default clock, with no recorder setting left over. */
#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)
int enter_folder(void **state);
int leave_folder(void **state);

/* An assertion that the static analyser knows to be final. */
#define require(condition)              \
    do {                                \
        if (!(condition)) {             \
            fail_msg("%s", #condition); \
            abort();                    \
        }                               \
    } while (0)

uint64_t random_word(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* A timing method that gives the calling thread's `test_time`. */
extern _Thread_local uint64_t test_time;
litl_time_t test_clock(void);

litl_write_trace_t *start_trace(const char *path, uint32_t buffer_size);
void run_in_thread(void *(*function)(void *), void *argument);
size_t file_size(const char *path);

/* Between these two, stderr goes to a file. The text lasts until the next call. */
void capture_stderr(void);
const char *captured_stderr(void);

litl_reader_t *open_reader(const char *path);
const litl_event_t *next_event(litl_reader_t *reader);

/* Checks that the reader is at a clean end, and frees it. */
void expect_end(litl_reader_t *reader);

/* Records events `first`, `first + step` and so on below `end`, on test_clock. Each has that
 * number for its time and its first value, and FILLER_EVENT_BYTES in the buffer. */
#define FILLER_EVENT_BYTES 94
void record_filler(litl_write_trace_t *trace, uint64_t first, uint64_t step, uint64_t end);
void expect_filler(litl_reader_t *reader, uint64_t number);

#endif
