/* Fills a ring through LiTL's calls, and gives it its name half way.
 * With WITH_MPI it closes that before MPI ends, and merges the rings if given a second name. */
#include <litl_write.h>
#ifdef WITH_MPI
#include <litl_mpi.h>
#include <mpi.h>
#endif

int main(int argc, char **argv)
{
    litl_write_trace_t *trace = litl_write_init_trace(32 << 20);

#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    litl_write_buffer_flush_off(trace);
    for (litl_param_t n = 0; n < 200000; n++) {
        if (n == 100000)
            litl_write_set_filename(trace, argv[1]);
        litl_write_probe_reg_1(trace, 7, n);
    }
    litl_write_finalize_trace(trace);
#ifdef WITH_MPI
    if (argc > 2 && litl_mpi_merge(MPI_COMM_WORLD, argv[2], trace->filename))
        return 1;
    MPI_Finalize();
#endif
    return argc < 2;
}
