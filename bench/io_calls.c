/* Usage: io_calls write|pwrite|fwrite|fputc|open CALLS. Makes that many calls on a file in the
 * current folder, each for one byte. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOP(call, step)                         \
    if (!strcmp(argv[1], call)) {                \
        for (long i = 0; i < calls; i++)         \
            if (!(step))                         \
                return 1;                        \
        return fclose(stream) || unlink("data"); \
    }

int main(int argc, char **argv)
{
    FILE *stream = argc == 3 ? fopen("data", "w") : NULL;

    if (!stream)
        return 2;
    long calls = strtol(argv[2], NULL, 10);
    int fd = fileno(stream);

    LOOP("write", write(fd, "a", 1) == 1)
    LOOP("pwrite", pwrite(fd, "a", 1, i) == 1)
    LOOP("fwrite", fwrite("a", 1, 1, stream) == 1)
    LOOP("fputc", fputc('a', stream) == 'a')
    LOOP("open", !close(open("data", O_RDONLY)))
    fclose(stream);
    return 2;
}
