/* Sets up the FxT trace that fxt_other.c also records to. */
#include <fut.h>

void probe_elsewhere(void);

int main(void)
{
    FUT_DO_PROBE0(0xbad);
    fut_setup(4096, FUT_KEYMASKALL, 0);
    FUT_DO_PROBE1(0xbad, 1);
    fut_set_filename("fxt.litl");
    disable_fut_flush();
    enable_fut_flush();
    fut_disable_tid_logging();
    fut_enable_tid_logging();
    FUT_DO_PROBE0(FUT_MAIN_ENTRY_CODE);
    probe_elsewhere();
    FUT_DO_PROBESTR(FUT_MAIN_EXIT_CODE, "done");
    fut_endup("ignored.litl");
    FUT_DO_PROBE0(0xbad);
    fut_done();
    return 0;
}
