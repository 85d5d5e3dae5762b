/* Probes with FxT's macros, from a file that sets nothing up. */
#include <fxt.h>

void probe_elsewhere(void)
{
    const uint8_t a = 0xa, b = 0xb, c = 0xc;

    FUT_DO_PROBE1(1, a);
    FUT_DO_PROBE2(2, a, b);
    FUT_DO_PROBE3(3, a, b, c);
    FUT_DO_PROBE4(4, a, b, c, a);
    FUT_DO_PROBE5(5, a, b, c, a, b);
    FUT_DO_PROBE6(6, a, b, c, a, b, c);
    FUT_DO_PROBE(7, c, b);
}
