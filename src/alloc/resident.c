/* Records the process's resident memory as a counter. There is no thread to do it, so the hooks do.
 */
#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "alloc/alloc.h"

#define INTERVAL_MS 10

static uint64_t read_resident(void)
{
    char text[128];
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);

    if (fd >= 0)
        close(fd);
    text[MAX(size, 0)] = '\0';
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void note_resident(bool at_once)
{
    static const litl_field_t field = {"value", LITL_FIELD_UINT};
    static _Atomic int64_t due_ms;
    struct timespec now;
    struct guard guard;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000, due = due_ms;
    if ((!at_once &&
         (ms < due || !atomic_compare_exchange_strong(&due_ms, &due, ms + INTERVAL_MS))) ||
        !alloc_is_recording() || !recorder.guard_enter(&guard))
        return;
    uint64_t bytes = read_resident();
    recorder.guard_leave(&guard);
    litl_id_t id = litl_define(LITL_KIND_COUNTER, "resident_bytes", &field, 1);
    if (bytes && id)
        put_words(litl_gate_now_(), id, RECORD_NAMED, &bytes, 1);
}
