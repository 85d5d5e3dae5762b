/* A library whose constructor runs before the recorder's, and whose destructor runs after it.
 * The variable FIRST chooses the call that allocates first. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "say.h"

static void *kept;

static void *nothing(void *unused)
{
    return unused;
}

__attribute__((constructor)) static void on_load(void)
{
    const char *first = getenv("FIRST"), *error;
    pthread_t thread;
    int status = 0;

    first = first ? first : "";
    if (!strcmp(first, "dlsym")) {
        REQUIRE(!dlsym(RTLD_DEFAULT, "absent_name"));
        REQUIRE((error = dlerror()) && strstr(error, "absent_name"));
    } else if (!strcmp(first, "dlopen")) {
        REQUIRE(dlopen("libm.so.6", RTLD_NOW) && !dlerror());
    } else if (!strcmp(first, "thread")) {
        REQUIRE(!pthread_create(&thread, NULL, nothing, NULL) && !pthread_join(thread, NULL));
    } else if (!strcmp(first, "atexit")) {
        for (int i = 0; i < 100; i++)
            atexit(endusershell);
    } else if (!strcmp(first, "atfork")) {
        for (int i = 0; i < 100; i++)
            pthread_atfork(NULL, NULL, NULL);
    } else if (!strcmp(first, "setenv")) {
        REQUIRE(!setenv("NEW", "1", 1));
    } else if (!strcmp(first, "fork")) {
        if (!fork())
            _exit(0);
        REQUIRE(wait(&status) > 0 && !status);
    }
    errno = EDOM;
    kept = malloc(8001);
    REQUIRE(errno == EDOM);
}

__attribute__((destructor)) static void on_unload(void)
{
    free(kept);
    free(malloc(8002));
}
