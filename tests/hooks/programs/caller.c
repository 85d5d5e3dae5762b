/* Calls atoi in the ways that its arguments name, and prints the results. It is also a plugin, and
 * with TOOL another tool's wrapper, which adds 100. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int atoi(const char *text);
char *realpath(const char *path, char *resolved);
int run(void);

#ifdef OLD_VERSION
__asm__(".symver realpath, realpath@" OLD_VERSION);
#endif

#ifdef TOOL
int atoi(const char *text)
{
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "atoi"))(text) + 100;
}
#else
#ifdef POINTERS
static int (*volatile stored)(const char *) = atoi;
#endif

int run(void)
{
    return atoi("4") + 1;
}

static int take_step(const char *step, void **plugin)
{
    char path[4096];

#ifdef POINTERS
    if (!strcmp(step, "stored"))
        return stored("2") + 1000 * (stored != atoi);
#endif
    if (!strcmp(step, "dlsym"))
        return ((int (*)(const char *))dlsym(RTLD_DEFAULT, "atoi"))("3");
    if (!strcmp(step, "load") || !strcmp(step, "deep"))
        return !(*plugin = dlopen("./plugin.so", RTLD_LAZY | (*step == 'd' ? RTLD_DEEPBIND : 0)));
    if (!strcmp(step, "plugin"))
        return ((int (*)(void))dlsym(*plugin, "run"))();
    if (!strcmp(step, "miss"))
        return !!dlopen("./absent.so", RTLD_LAZY);
    if (!strcmp(step, "start"))
        return ((void (*)(void))dlsym(RTLD_DEFAULT, "start_tracer"))(), 0;
    if (!strcmp(step, "realpath")) /* the oldest version refuses to allocate */
        return realpath("/", path) && realpath("/", NULL);
    return atoi("1");
}

int main(int count, char **steps)
{
    void *plugin = NULL;

    for (int i = 1; i < count; i++)
        printf("%d%c", take_step(steps[i], &plugin), i + 1 < count ? ' ' : '\n');
    return 0;
}
#endif
