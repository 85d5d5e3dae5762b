/* FxT, with flushing on. */
#define CONFIG_FUT
#include <sys/types.h>

#include <fxt/fut.h>
#include <fxt/fxt.h>

#include "values.h"

#define CODE 0x101

static const char *name;

static void tracer_open(const char *path, uint32_t bytes)
{
    fut_set_filename(name = path);
    enable_fut_flush();
    if (fut_setup(bytes / sizeof(unsigned long), FUT_KEYMASKALL, 1) < 0)
        die("cannot start FxT");
}

INLINE void tracer_probe(struct pair pair)
{
    FUT_DO_PROBE2(CODE, pair.number, pair.pointer);
}

static void tracer_pause(bool paused)
{
    fut_keychange(paused ? FUT_DISABLE : FUT_ENABLE, FUT_KEYMASKALL, 1);
}

static void tracer_close(void)
{
    fut_endup(name);
    fut_done();
}

static void tracer_read(const char *path, struct check *check)
{
    fxt_t input = fxt_open(path);
    struct fxt_ev event;

    if (!input)
        die("cannot open FxT's trace");
    fxt_blockev_t block = fxt_blockev_enter(input);
    while (fxt_next_ev(block, FXT_EV_TYPE_64, &event) == FXT_EV_OK)
        if (event.ev64.code == CODE)
            check_event(check, 0, event.ev64.time,
                        (struct pair){event.ev64.param[0], event.ev64.param[1]});
    fxt_close(input);
}

#include "measure.h"
