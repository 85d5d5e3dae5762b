/* A library that is loaded late, and keeps pointers. */
static void *volatile plugin_static;
static __thread void *volatile plugin_local[1000];

void keep_in_static(void *block)
{
    plugin_static = block;
}

void keep_in_tls(void *block)
{
    plugin_local[500] = block;
}
