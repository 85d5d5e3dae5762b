/* Calls each function once, with an argument that it first gives to wrapper.c. */
#include <dlfcn.h>
#include <new>
#include <sys/mman.h>
#include <sys/shm.h>

#include "../../alloc/programs/say.h"

static const size_t unit = 65536;
static uintptr_t *wanted;

template <typename type> static type told(type argument)
{
    *wanted = (uintptr_t)argument;
    return argument;
}

int main()
{
    uintptr_t nobodys;
    void *block;

    wanted = static_cast<uintptr_t *>(dlsym(RTLD_DEFAULT, "wanted"));
    wanted = wanted ? wanted : &nobodys;
    block = realloc(malloc(told(7001)), 7003);
    block = reallocarray(block, told(7013), 1);
    void *array = calloc(told(7019), 1), *object = operator new(told(7027));
    REQUIRE(realloc(array, told(7018)) == array);
    free(told(block));

    void *range = mmap(nullptr, told(103 * unit), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mremap(told(range), 103 * unit, 102 * unit, 0) == range);
    REQUIRE(!munmap(range, told(102 * unit)));
    int segment = shmget(IPC_PRIVATE, 107 * unit, 0600);
    range = shmat(segment, nullptr, 0);
    REQUIRE(!shmctl(segment, IPC_RMID, nullptr) && !shmdt(told(range)));
    REQUIRE(sbrk(told(7039)) != MAP_FAILED);
    told(-1);
    free(array);
    operator delete(object);
    _exit(told(0));
}
