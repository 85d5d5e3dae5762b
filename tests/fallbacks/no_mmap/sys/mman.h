/* Makes <sys/mman.h> as good as missing. */
#error "this system has no <sys/mman.h>"
