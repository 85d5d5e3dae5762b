/* Pauses and resumes recording on a signal. */
#include "config.h"

#include "preload/runtime/toggle.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/runtime/runtime.h"

/* Under litl_record, a file that exists while the run is not as it started. It tells programs that
 * start later. */
static char flipped[PATH_MAX];

bool toggle_starts_paused(void)
{
    const char *folder = getenv(RECORD_FOLDER_VARIABLE);

    if (!runtime.options.toggle_signal || !folder ||
        snprintf(flipped, sizeof flipped, "%s/flipped", folder) >= PATH_MAX)
        flipped[0] = '\0';
    return runtime.options.paused != (flipped[0] && !access(flipped, F_OK));
}

static void on_toggle(int number, siginfo_t *info, void *context)
{
    static struct signal_echo echo;
    int saved = errno;
    bool pauses = runtime_is_recording();

    (void)number, (void)context;
    if (runtime_is_tracing() && !signal_is_echo(&echo, info->si_pid)) {
        (pauses ? litl_pause : litl_resume)();
        if (flipped[0] && pauses == (bool)runtime.options.paused)
            unlink(flipped);
        else if (flipped[0])
            mknod(flipped, S_IFREG | 0666, 0);
    }
    errno = saved;
}

void toggle_start(void)
{
    if (runtime.options.toggle_signal)
        sigaction(
            (int)runtime.options.toggle_signal,
            &(struct sigaction){.sa_sigaction = on_toggle, .sa_flags = SA_RESTART | SA_SIGINFO},
            NULL);
}
