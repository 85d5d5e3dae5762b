/* The FxT recording macros, on one trace that all source files of a program share. */
#ifndef FXT_H_
#define FXT_H_

#include <assert.h> /* programs have come to expect it from here */

#include "litl_read.h"
#include "litl_write.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef litl_write_trace_t *fxt_t;

#ifndef LITL_DISABLE
LITL_API extern fxt_t __trace __asm__("litl_fxt_trace_");
#else
static fxt_t __trace __attribute__((unused));
#endif

/* Recording starts when the file is named. */
#define fut_setup(bytes, keymask, thread) \
    litl_write_pause_recording(__trace = litl_write_init_trace(bytes))
#define fut_set_filename(name) \
    (litl_write_set_filename(__trace, name), litl_write_resume_recording(__trace))
#define fut_endup(ignored_name) litl_write_finalize_trace(__trace)
#define fut_done(...) ((void)0)

#define enable_fut_flush() litl_write_buffer_flush_on(__trace)
#define disable_fut_flush() litl_write_buffer_flush_off(__trace)
#define fut_enable_tid_logging() litl_write_tid_recording_on(__trace)
#define fut_disable_tid_logging() litl_write_tid_recording_off(__trace)

/* A packed event: the code, then up to 16 values. */
#define FUT_DO_PROBE(...)                                \
    do {                                                 \
        litl_t *litl_ignored_;                           \
        LITL_PACK_(__trace, litl_ignored_, __VA_ARGS__); \
        (void)litl_ignored_;                             \
    } while (0)
#define FUT_DO_PROBE0(code) FUT_DO_PROBE(code)
#define FUT_DO_PROBE1(code, p1) FUT_DO_PROBE(code, p1)
#define FUT_DO_PROBE2(code, p1, p2) FUT_DO_PROBE(code, p1, p2)
#define FUT_DO_PROBE3(code, p1, p2, p3) FUT_DO_PROBE(code, p1, p2, p3)
#define FUT_DO_PROBE4(code, p1, p2, p3, p4) FUT_DO_PROBE(code, p1, p2, p3, p4)
#define FUT_DO_PROBE5(code, p1, p2, p3, p4, p5) FUT_DO_PROBE(code, p1, p2, p3, p4, p5)
#define FUT_DO_PROBE6(code, p1, p2, p3, p4, p5, p6) FUT_DO_PROBE(code, p1, p2, p3, p4, p5, p6)

#define FUT_DO_PROBESTR(code, text) \
    litl_write_probe_raw(__trace, code, (litl_size_t)strlen((const char *)(text)), text)

#ifdef __cplusplus
}
#endif
#endif
