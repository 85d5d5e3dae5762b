/* Allocates as many bytes as its argument says, tells of it in a file of that name, and sleeps. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *volatile block = malloc(strtoul(argv[argc - 1], NULL, 10));

    close(creat(argv[argc - 1], 0600));
    sleep(100);
    free(block);
    return 0;
}
