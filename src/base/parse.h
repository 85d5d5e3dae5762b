/* Reads values as people type them: any letter case, stray spaces. Safe in signal handlers. */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each gives false, and leaves its result alone, for text that it does not understand. */

/* Decimal, or hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t *number);

/* The first item of a list such as 0,8-15. Moves `*list` to the next, or sets it to null. */
bool parse_range(const char **list, uint64_t *first, uint64_t *last);

/* 4096, 64k, 1.5M, 16MB, 16 MiB. Units are powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* 1.5, 1.5s, 20ms, 7us, 100ns, 2min, 1h. */
bool parse_duration(const char *text, uint64_t *nanoseconds);

/* 1/0, on/off, true/false, yes/no. */
bool parse_switch(const char *text, bool *on);

bool parse_is_word(const char *text, const char *lower_case_word);

#endif
