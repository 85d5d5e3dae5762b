/* Records the spans of a solver: steps with phases, whose kernels come in an order that never
 * repeats. Usage: profile FILE EVENTS */
#include <litl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNELS 64

int main(int argc, char **argv)
{
    litl_id_t begins[KERNELS], ends[KERNELS];
    uint64_t state = 1;
    long steps = argc == 3 ? atol(argv[2]) / 20 : 0;

    if (argc != 3 || litl_start(argv[1]))
        return 1;
    for (int i = 0; i < KERNELS; i++) {
        char name[16];

        snprintf(name, sizeof name, "kernel %d", i);
        begins[i] = litl_define(LITL_KIND_BEGIN, name, NULL, 0);
        ends[i] = litl_define(LITL_KIND_END, name, NULL, 0);
    }
    for (long step = 0; step < steps; step++) {
        LITL_BEGIN("step", LITL_INT("number", step));
        for (int phase = 0; phase < 3; phase++) {
            LITL_BEGIN("phase");
            for (int call = 0; call < 2; call++) {
                state = state * 6364136223846793005u + 1;
                litl_emit(begins[(state >> 32) % KERNELS], NULL);
                litl_emit(ends[(state >> 32) % KERNELS], NULL);
            }
            LITL_END("phase");
        }
        LITL_END("step");
    }
    return litl_stop() != 0;
}
