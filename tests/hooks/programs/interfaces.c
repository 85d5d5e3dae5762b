/* Calls the functions that one allocator has besides the standard's. Each makes blocks of 6001 and
 * 6007 bytes, moves the second to 6011, and frees both. */
#include <dlfcn.h>

#include "../../alloc/programs/say.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *mallocx(size_t, int), *rallocx(void *, size_t, int);
void dallocx(void *, int), sdallocx(void *, size_t, int);
void *tc_malloc(size_t), *tc_new(size_t), *tc_realloc(void *, size_t);
void tc_free_sized(void *, size_t), tc_delete(void *);
void *mi_heap_new(void), *mi_zalloc_aligned(size_t, size_t),
    *mi_heap_calloc(void *, size_t, size_t);
void *mi_heap_realloc(void *, void *, size_t), mi_free_size(void *, size_t), mi_free(void *);
void mi_heap_destroy(void *);
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *), free_sized(void *, size_t), free_aligned_sized(void *, size_t, size_t);
/* NOLINTEND(bugprone-reserved-identifier) */

#if defined(CFREE)
void old_free(void *);
__asm__(".symver old_free, cfree@" CFREE);
#endif

int run(void);
int run(void)
{
#if defined(JEMALLOC)
    dallocx(mallocx(6001, 0), 0);
    sdallocx(rallocx(mallocx(6007, 0), 6011, 0), 6011, 0);
#elif defined(TCMALLOC)
    tc_delete(tc_new(6001));
    tc_free_sized(tc_realloc(tc_malloc(6007), 6011), 6011);
#elif defined(MIMALLOC)
    void *heap = mi_heap_new();
    mi_free(mi_zalloc_aligned(6001, 64));
    mi_free_size(mi_heap_realloc(heap, mi_heap_calloc(heap, 1, 6007), 6011), 6011);
#elif defined(MIMALLOC_IN_BULK)
    mi_heap_destroy(mi_heap_new());
#elif defined(GLIBC)
    __libc_free(__libc_calloc(6001, 1));
    free(__libc_realloc(__libc_malloc(6007), 6011));
#elif defined(C23)
    free_aligned_sized(aligned_alloc(16, 6001), 16, 6001);
    free_sized(realloc(malloc(6007), 6011), 6011);
#elif defined(CFREE)
    old_free(malloc(6001));
    old_free(realloc(malloc(6007), 6011));
#elif defined(BY_NAME)
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    void *(*take)(size_t) = (void *(*)(size_t))dlsym(libc, "malloc");
    free(take(6001));
    ((void (*)(void *))dlsym(libc, "free"))(realloc(take(6007), 6011));
#else
    static void (*volatile give_back)(void *) = free;
    give_back(malloc(6001));
    free(realloc(malloc(6007), 6011));
#endif
    return 0;
}

int main(void)
{
    return run();
}
