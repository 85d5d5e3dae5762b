/* A program for LiTL 0.1.9's headers, whose macros fill in a record after the library returns.
 * Usage: old FILE finish|halfway|handler|finalize|timed|storm NUMBER */
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include <litl_write.h>

#include "reliability/ledger.h"

static struct ledger *ledger;
static litl_write_trace_t *trace;
static int signal_halfway;
static uint64_t number;

/* The old macros evaluate each argument just before they store it. */
static uint64_t last_value(uint64_t writer, uint64_t sequence)
{
    if (signal_halfway && !writer && sequence == number)
        raise(signal_halfway);
    return check_value(writer, sequence, 0);
}

static void emit(uint64_t writer, uint64_t count)
{
    while (count--) {
        uint64_t sequence = ledger_begin(ledger, writer);
        litl_t *event;

        litl_write_probe_pack_3(trace, EVENT_CODE, writer, sequence, last_value(writer, sequence),
                                event);
        (void)event;
        ledger_end(ledger, writer);
    }
}

static void *run_thread(void *count)
{
    emit(1, (uintptr_t)count);
    return NULL;
}

static void on_signal(int signal_number)
{
    if (signal_number == SIGUSR2) {
        litl_write_finalize_trace(trace);
        _exit(0);
    }
    emit(2, signal_number == SIGALRM ? 20 : 5000);
}

static void die_after(uint64_t microseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value.tv_nsec = 1000 * (long)microseconds};
    pthread_t thread;
    timer_t timer;

    emit(0, 1);
    if (pthread_create(&thread, NULL, run_thread, (void *)200000) ||
        timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &when, NULL))
        abort();
    emit(0, 200000);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 4)
        return 2;
    const char *mode = argv[2];
    number = strtoull(argv[3], NULL, 10);
    ledger = ledger_map();
    trace = litl_write_init_trace(512);
    litl_write_set_filename(trace, argv[1]);
    litl_write_buffer_flush_on(trace);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);

    if (!strcmp(mode, "timed")) {
        die_after(number);
    } else if (!strcmp(mode, "storm")) {
        while (ledger->writers[2].returned < number) {
            uint64_t seen = ledger->writers[2].returned;

            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 30}, NULL);
            while (ledger->writers[2].returned == seen)
                emit(0, 1);
        }
    } else {
        signal_halfway = !strcmp(mode, "halfway")    ? SIGKILL
                         : !strcmp(mode, "handler")  ? SIGUSR1
                         : !strcmp(mode, "finalize") ? SIGUSR2
                                                     : 0;
        emit(0, number / 2);
        if (pthread_create(&thread, NULL, run_thread, (void *)(uintptr_t)number) ||
            pthread_join(thread, NULL))
            return 1;
        emit(0, 2 * number - number / 2);
    }
    litl_write_finalize_trace(trace);
    return 0;
}
