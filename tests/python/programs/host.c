/* Embeds Python, and runs each argument in an interpreter that is started for it. With LIBRARY
 * defined, it loads and unloads that each time. */
#include <dlfcn.h>
#include <stdlib.h>

void Py_Initialize(void);
int PyRun_SimpleString(const char *source);
int Py_FinalizeEx(void);

#ifdef LIBRARY
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))
#else
#define CALL(name) name
#endif

void *volatile host_block;

static __attribute__((noinline)) int run_script(const char *source)
{
#ifdef LIBRARY
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
#endif
    CALL(Py_Initialize)();
    int failed = CALL(PyRun_SimpleString)(source) || CALL(Py_FinalizeEx)();
#ifdef LIBRARY
    dlclose(library);
#endif
    host_block = malloc(2999000);
    return failed;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (run_script(argv[i]))
            return 1;
    return 0;
}
