dnl What the hooks need to know of the C library.
