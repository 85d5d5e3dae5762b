/* Records pairs of events that each hold the system's time from just before them, and exits without
 * litl_stop. Usage: clock FILE */
#include <litl.h>
#include <time.h>

int main(int argc, char **argv)
{
    if (argc != 2 || litl_start(argv[1]))
        return 1;
    for (int i = 0; i < 40; i++) {
        struct timespec now;

        if (i % 2 == 0)
            nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        LITL_EVENT("tick", LITL_INT("before", now.tv_sec * INT64_C(1000000000) + now.tv_nsec));
    }
    return 0;
}
