/* Runs a command, and prints its peak resident size in KiB. Usage: peak COMMAND... */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct rusage usage;
    int status;

    if (argc < 2)
        return 2;
    if (!fork())
        return execvp(argv[1], argv + 1);
    return wait3(&status, 0, &usage) < 0 || status || printf("%ld\n", usage.ru_maxrss) < 0;
}
