// A library for the subject to load. With OWN_MALLOC, it has an allocator that suits no other.
#include <cstdlib>

static void *volatile kept;

#ifdef OWN_MALLOC
static char pool[4096];

extern "C" void *malloc(size_t) noexcept
{
    return pool + 1;
}

extern "C" void free(void *block) noexcept
{
    if (block != pool + 1)
        abort();
}
#endif

extern "C" void take()
{
    kept = malloc(777);
}

extern "C" void give()
{
    free(kept);
}

#ifndef OWN_MALLOC
extern "C" void use_new()
{
    kept = new char[555];
    delete[] static_cast<char *>(kept);
}
#endif
