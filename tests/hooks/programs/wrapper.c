/* Wraps the function NAME, and says so for each call that has the argument in `wanted`. It finds
 * the real one at the first call, or with EAGER as it is loaded, or is given it as REAL. */
#include <dlfcn.h>
#include <stdint.h>

long write(int fd, const void *bytes, unsigned long size);

#define TEXT_OF(name) #name
#define TEXT(name) TEXT_OF(name)

typedef uintptr_t word, any_fn(word, word, word, word, word, word);

#ifdef REAL
any_fn REAL;
static any_fn *real = REAL;
#else
static any_fn *real;
#endif

/* The program sets it. */
word wanted = UINTPTR_MAX;

#ifdef EAGER
__attribute__((constructor))
#endif
static void
find_real(void)
{
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, TEXT(NAME));
}

any_fn NAME;
word NAME(word a, word b, word c, word d, word e, word f)
{
    if (a == wanted || b == wanted)
        write(1, "wrapped\n", 8);
    find_real();
    word volatile result = real(a, b, c, d, e, f);
    return result;
}
