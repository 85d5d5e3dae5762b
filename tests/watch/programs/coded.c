/* LiTL's interface: an event that its caller fills in late, and a trace that moves to each argument
 * in turn. It takes a step for each line of stdin. */
#include <litl_write.h>
#include <stdio.h>
#include <string.h>

static void step(void)
{
    char line[16];

    puts("ok");
    fflush(stdout);
    (void)!fgets(line, sizeof line, stdin);
}

int main(int argc, char **argv)
{
    litl_write_trace_t *trace = litl_write_init_trace(64 << 10);
    const litl_param_t value = 77;

    litl_write_set_filename(trace, argv[1]);
    litl_write_probe_reg_1(trace, 1, 11);
    litl_t *event = __litl_write_get_event(trace, LITL_TYPE_REGULAR, 2, 1);
    step();
    memcpy(event->parameters.regular.param, &value, sizeof value);
    step();
    for (int i = 2; i < argc; i++) {
        litl_write_set_filename(trace, argv[i]);
        litl_write_probe_reg_1(trace, 3, (litl_param_t)i);
        step();
    }
    litl_write_probe_reg_1(trace, 4, 0);
    litl_write_finalize_trace(trace);
    return 0;
}
