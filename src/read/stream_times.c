/* Puts a window's times on the timeline, and keeps them from going back. */
#include <inttypes.h>

#include "base/cpu.h"
#include "read/stream_reader.h"

void stream_align(const struct sync_line *shared, int64_t *times, size_t count)
{
    const struct sync_line line = *shared;

    if (line.drift != 0)
        for (size_t i = 0; i < count; i++)
            times[i] = sync_time(&line, times[i]);
    else
        for (size_t i = 0; i < count; i++)
            times[i] = (int64_t)((uint64_t)times[i] + (uint64_t)line.offset);
}

/* Whether no time is negative, or before the one that it follows. */
ALWAYS_INLINE bool is_rising_body(const int64_t *times, size_t count)
{
    uint64_t __attribute__((vector_size(32))) now, before, all = {0};
    uint64_t signs = (uint64_t)times[0];
    size_t i = 1;

#pragma GCC unroll 2
    for (; i + 4 <= count; i += 4) {
        memcpy(&now, times + i, sizeof now);
        memcpy(&before, times + i - 1, sizeof before);
        all |= now | (now - before);
    }
    for (; i < count; i++)
        signs |= (uint64_t)times[i] | ((uint64_t)times[i] - (uint64_t)times[i - 1]);
    return !((signs | all[0] | all[1] | all[2] | all[3]) >> 63);
}

CPU_DISPATCH(bool, is_rising, (const int64_t *times, size_t count), (times, count))

void stream_clamp(struct stream_reader *reader, int64_t *times, size_t count)
{
    if (likely(is_rising(times, count) && times[0] >= reader->floor)) {
        reader->floor = times[count - 1];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (times[i] < reader->floor && !atomic_exchange(&reader->stream->told_of_step, true))
            report_note(reader->context->report,
                        "%s: the clock of thread %" PRIu64 " stepped back by %" PRIu64
                        " ns at time %" PRId64 "%s",
                        reader->thread->process->source->path, reader->thread->info.tid,
                        (uint64_t)reader->floor - (uint64_t)times[i], reader->floor,
                        reader->keeps_steps
                            ? ""
                            : "; its events keep that time until the clock catches up");
        reader->floor = MAX(reader->floor, times[i]);
        if (!reader->keeps_steps)
            times[i] = reader->floor;
    }
}
