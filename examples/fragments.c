/* Keeps a small summary beside each large record, and then drops the records. See doc/heap.md. */
#include <litl.h>
#include <stdlib.h>

enum { COUNT = 2000 };

static void *records[COUNT], *summaries[COUNT];

static void load(int number)
{
    records[number] = calloc(1, 8144);
}

static void summarize(int number)
{
    summaries[number] = calloc(1, 32);
}

int main(void)
{
    for (int number = 0; number < COUNT; number++) {
        load(number);
        summarize(number);
    }
    for (int number = 0; number < COUNT; number++)
        free(records[number]);
    LITL_EVENT("filtered");
    for (int number = 0; number < COUNT; number++)
        free(summaries[number]);
    return 0;
}
