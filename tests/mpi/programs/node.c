/* Preloaded, makes a process look as if it ran on another node, with that node's name and clocks.
 *
 * NODE="NAME SECONDS PPM WALL_MS [SLEW]": the monotonic clocks are SECONDS ahead and PPM fast, and
 * the wall clock is WALL_MS ahead. All but the raw one are another SLEW ppm fast. Processes with
 * the same value share their clocks. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

static char name[64];
static int64_t seconds, ppm, wall_ms, slew;
static int (*real_clock)(clockid_t, struct timespec *);

/* Also called on demand, since other libraries' constructors may run first. */
static __attribute__((constructor)) void learn(void)
{
    char *text = getenv("NODE");

    if (real_clock)
        return;
    if (!text)
        abort();
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, " "), text);
    seconds = strtol(text + strlen(name), &text, 10);
    ppm = strtol(text, &text, 10);
    wall_ms = strtol(text, &text, 10);
    slew = strtol(text, &text, 10);
    real_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    learn();
    if (real_clock(clock, time))
        return -1;
    int64_t now = time->tv_sec * SECOND + time->tv_nsec;
    struct timespec since_boot;

    if (slew && (clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME) &&
        !real_clock(CLOCK_MONOTONIC, &since_boot))
        now += since_boot.tv_sec * slew * 1000 + since_boot.tv_nsec * slew / 1000000;
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
        now += seconds * SECOND + now / 1000000 * ppm + now % 1000000 * ppm / 1000000;
    else if (clock == CLOCK_REALTIME)
        now += wall_ms * 1000000;
    *time = (struct timespec){now / SECOND, now % SECOND};
    return 0;
}

int uname(struct utsname *system)
{
    learn();
    if (syscall(SYS_uname, system))
        return -1;
    snprintf(system->nodename, sizeof system->nodename, "%s", name);
    return 0;
}

int gethostname(char *text, size_t size)
{
    learn();
    snprintf(text, size, "%s", name);
    return 0;
}
