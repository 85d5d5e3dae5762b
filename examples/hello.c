#include <litl.h>
int main(void)
{
    litl_start("hello.litl");
    for (int step = 1; step <= 2; step++) {
        LITL_SCOPE("solve", LITL_INT("step", step));
        LITL_COUNTER("residual", 1.0 / step);
    }
    return litl_stop();
}
