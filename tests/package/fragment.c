/* Surrounds a few lines of the manual with the names that they use. */
#include <litl.h>
#include <litl_mpi.h>
#include <litl_reader.h>
#include <stdio.h>

int peer;
const char *name;
void *data, *arena, *block, *larger, *table, *pixels;
size_t arena_size;
litl_reader_t *reader;

int main(void)
{
    /* The lines go here. */
    return 0;
}
