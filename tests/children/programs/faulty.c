/* Prints its name and arguments, and makes the mistake that the first one names, if any. */
#include <pthread.h>
#include <sys/prctl.h>

#include "../../alloc/programs/say.h"

static int shared;

static void *race(void *unused)
{
    shared++;
    return unused;
}

static void *lose(void *unused)
{
    leak(100), leak(200);
    return unused;
}

int main(int argc, char **argv)
{
    const char *mistake = argc > 1 ? argv[1] : "";
    int *volatile block = malloc(sizeof *block);
    char name[16] = "";
    pthread_t thread;

    prctl(PR_GET_NAME, name);
    printf("%s", name);
    for (int i = 1; i < argc; i++)
        printf(" <%s>", argv[i]);
    printf("\n");
    fflush(stdout);
    if (!strcmp(mistake, "address"))
        block[1] = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    if (!strcmp(mistake, "memory") && *block == 7)
        puts("seven");
    if (!strcmp(mistake, "thread") && !pthread_create(&thread, NULL, race, NULL)) {
        usleep(100000);
        shared++;
        pthread_join(thread, NULL);
    }
    if (!strcmp(mistake, "leak") && !pthread_create(&thread, NULL, lose, NULL))
        pthread_join(thread, NULL);
    free(block);
    return 0;
}
