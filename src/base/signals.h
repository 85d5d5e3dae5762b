/* The signals by which users steer a recording. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

#define DUMP_SIGNAL_VARIABLE "LITL_DUMP_SIGNAL"
#define SIGNALS_CHOICE "USR1, USR2, HUP, URG, WINCH, PROF or a real-time signal's number"

/* Takes one of those, with or without SIG, or its number. */
bool signals_parse(const char *text, uint64_t *value);

struct signal_echo {
    _Atomic int64_t last_ms;
    _Atomic int last_sender;
};

/* A signal sent to the process group comes a second time, passed on by litl_record. */
bool signals_is_echo(struct signal_echo *echo, int sender);

#endif
