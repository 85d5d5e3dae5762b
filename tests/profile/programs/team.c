/* Records enough spans in five threads for a reader to split the process. */
#include <litl.h>
#include <pthread.h>

static void *work(void *unused)
{
    LITL_BEGIN("work");
    for (int i = 0; i < 80000; i++) {
        LITL_BEGIN("step");
        LITL_END("step");
    }
    LITL_END("work");
    return unused;
}

int main(void)
{
    pthread_t threads[5];

    if (litl_start("run.litl"))
        return 1;
    for (int i = 0; i < 5; i++)
        if (pthread_create(&threads[i], NULL, work, NULL))
            return 1;
    for (int i = 0; i < 5; i++)
        pthread_join(threads[i], NULL);
    return litl_stop() != 0;
}
