/* Reads the name of a signal, and knows one that comes twice. */
#include "config.h"

#include "base/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/parse.h"

bool signals_parse(const char *text, uint64_t *value)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"sigusr1", SIGUSR1}, {"sigusr2", SIGUSR2},   {"sighup", SIGHUP},
                   {"sigurg", SIGURG},   {"sigwinch", SIGWINCH}, {"sigprof", SIGPROF}};
    bool is_number = parse_number(text, value);

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (is_number ? *value == (uint64_t)signals[i].number
                      : parse_is_word(text, signals[i].name) ||
                            parse_is_word(text, signals[i].name + 3)) {
            *value = (uint64_t)signals[i].number;
            return true;
        }
    return is_number && *value >= (uint64_t)SIGRTMIN && *value <= (uint64_t)SIGRTMAX;
}

bool signals_is_echo(struct signal_echo *echo, int sender)
{
    const int64_t echo_ms = 100;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    pid_t other = atomic_exchange(&echo->last_sender, sender), parent = getppid();
    bool is_soon = ms - atomic_exchange(&echo->last_ms, ms) < echo_ms;
    return is_soon && (sender == parent) != (other == parent);
}
