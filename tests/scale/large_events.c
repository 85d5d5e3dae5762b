/* Records raw events of very different sizes to run.litl. */
#include <litl_write.h>
#include <string.h>

int main(void)
{
    static const litl_size_t sizes[] = {1, 3000000, 2, 3, 300000, 200000, 4};
    static litl_data_t text[3000000];
    litl_write_trace_t *trace = litl_write_init_trace(8 << 20);

    memset(text, 'x', sizeof text);
    litl_write_set_filename(trace, "run.litl");
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        litl_write_probe_raw(trace, 1, sizes[i], text);
    litl_write_finalize_trace(trace);
    return 0;
}
