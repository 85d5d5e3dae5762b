/* Another tool, to be preloaded, which counts the program's calls to the locks. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int counts[6];

#define COUNT(number, name)                                        \
    int name(void *object);                                        \
    int name(void *object)                                         \
    {                                                              \
        counts[number]++;                                          \
        return ((int (*)(void *))dlsym(RTLD_NEXT, #name))(object); \
    }
COUNT(0, pthread_mutex_lock)
COUNT(1, pthread_mutex_trylock)
COUNT(2, pthread_rwlock_rdlock)
COUNT(3, pthread_rwlock_wrlock)
COUNT(4, pthread_rwlock_tryrdlock)
COUNT(5, sem_wait)

__attribute__((destructor)) static void report(void)
{
    if (counts[5])
        fprintf(stderr, "%d %d %d %d %d %d\n", counts[0], counts[1], counts[2], counts[3],
                counts[4], counts[5]);
}
