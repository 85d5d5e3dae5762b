/* Pauses its own trace within a span. */
#include <litl.h>
#include <unistd.h>

int main(void)
{
    if (litl_start("run.litl"))
        return 1;
    LITL_BEGIN("solve");
    litl_pause();
    usleep(1000);
    litl_resume();
    LITL_END("solve");
    return litl_stop() != 0;
}
