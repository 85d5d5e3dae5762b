/* Has markup for its function's and its host's name, and uses its argument for every other. */
#include <litl.h>
#include <string.h>
#include <sys/utsname.h>

/* The recorder finds this one before the C library's. */
int uname(struct utsname *names)
{
    *names = (struct utsname){.nodename = "<!--<script></script><img src=host onerror=alert(1)>"};
    return 0;
}

static void take(const char *text) __asm__("\"</script><img src=function onerror=alert(1)><!--\"");

static void take(const char *text)
{
    litl_heap_alloc(litl_heap_define(text), (void *)0x10000, 4096, text, 0);
}

int main(int argc, char **argv)
{
    litl_emit(litl_define(LITL_KIND_EVENT, argv[argc - 1], NULL, 0), NULL);
    take(argv[argc - 1]);
    return 0;
}
