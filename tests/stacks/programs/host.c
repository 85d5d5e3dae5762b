/* Loads, runs and unloads each library in turn, and prints where it lay. A thread that outlives
 * them all runs each too. Usage: host LIBRARY... */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "known.h"

static void (*run)(size_t);
static pthread_barrier_t turn;

static FRAME void *follow(void *count)
{
    for (uintptr_t i = 1; i < (uintptr_t)count; i++) {
        pthread_barrier_wait(&turn);
        if (run)
            run(7000 + i);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    pthread_barrier_init(&turn, NULL, 2);
    if (pthread_create(&thread, NULL, follow, (void *)(uintptr_t)argc))
        return 1;
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        Dl_info info = {0};

        *(void **)&run = library ? dlsym(library, "run") : NULL;
        if (run && dladdr(*(void **)&run, &info))
            run(6000 + (size_t)i);
        printf("0x%012lx\n", (unsigned long)info.dli_fbase);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        if (library)
            dlclose(library);
    }
    return pthread_join(thread, NULL);
}
