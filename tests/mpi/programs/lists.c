/* Prints ranks as `members` has them, a line for each event. Arguments: its room, then the ranks.
 */
#include <stdio.h>
#include <stdlib.h>

#include "preload/mpi/objects.h"

int main(int argc, char **argv)
{
    int numbers[100] = {0};
    char text[100];

    for (int i = 1; i < argc; i++)
        numbers[i] = (int)strtol(argv[i], NULL, 10);
    for (int at = 2; at < argc; puts(text))
        at += members_format(text, (size_t)numbers[1], numbers + at, argc - at);
    return 0;
}
