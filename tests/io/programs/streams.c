/* Makes each call on streams, and says what its span must be. */
#include <wchar.h>

#include "say.h"

static char data[20000];

static FILE *open_stream(const char *name, const char *mode)
{
    FILE *stream = fopen(name, mode);

    EXPECT(stream, "fopen %s", name);
    return stream;
}

static void lines(void)
{
    FILE *stream = open_stream("text", "w+");
    char *line = NULL;
    size_t size = 0;
    int number;

    EXPECT(fprintf(stream, "%d %.1f\n", 42, 1.5) == 7, "fprintf text offset=0 bytes=7");
    EXPECT(fputs("two\n", stream) >= 0, "fputs text offset=7 bytes=4");
    EXPECT(fwrite("a\0b\nlast", 4, 2, stream) == 2, "fwrite text offset=11 bytes=8");
    EXPECT(!fflush(stream), "fflush text");
    EXPECT(!fflush(NULL), "fflush");
    rewind(stream);
    SAY("rewind text offset=0");
    /* NOLINTNEXTLINE(cert-err34-c) */
    EXPECT(fscanf(stream, "%d", &number) == 1 && number == 42, "fscanf text offset=0 bytes=2");
    EXPECT(getline(&line, &size, stream) == 5, "getline text offset=2 bytes=5");
    EXPECT(fgets(data, (int)hidden(99), stream), "fgets text offset=7 bytes=4");
    EXPECT(fgets(data, (int)hidden(99), stream), "fgets text offset=11 bytes=4");
    EXPECT(fread(data, 3, hidden(5), stream) == 1, "fread text offset=15 bytes=4");
    EXPECT(!fgets(data, (int)hidden(99), stream), "fgets text offset=19 bytes=0");
    EXPECT(freopen("text", "a", stream), "freopen text");
    EXPECT(fputs("more", stream) >= 0, "fputs text offset=19 bytes=4");
    assert(lseek(fileno(stream), 2, SEEK_SET) == 2);
    SAY("lseek text offset=2");
    EXPECT(fwrite(data, 1, 9000, stream) == 9000, "fwrite text offset=23 bytes=9000");
    EXPECT(!fclose(stream), "fclose text");
    free(line);
}

/* ftello knows the offsets. */
static void at_random(void)
{
    FILE *stream = open_stream("random", "w+");
    unsigned seed = 1;

    for (int round = 0; round < 200; round++) {
        long at = rand_r(&seed) % (round * 100 + 1);
        int writes = rand_r(&seed) % 2;

        EXPECT(!fseeko(stream, at, SEEK_SET), "fseeko random offset=%ld", at);
        for (int i = rand_r(&seed) % 6; i; i--) {
            size_t size = 2 + (size_t)rand_r(&seed) % (i % 2 ? 30 : 9000);

            size = writes ? fwrite(data, 1, size, stream) : fread(data, 1, size, stream);
            SAY("%s random offset=%ld bytes=%zu", writes ? "fwrite" : "fread", at, size);
            at += (long)size;
        }
        assert(ftello(stream) == at);
    }
    EXPECT(!fclose(stream), "fclose random");
}

static void characters(void)
{
    static char buffers[2][4096];
    FILE *from = open_stream("text", "r"), *to = open_stream("copy", "w");

    assert(!setvbuf(from, buffers[0], _IOFBF, 4096) && !setvbuf(to, buffers[1], _IOFBF, 4096));
    for (int c; (c = fgetc(from)) != EOF;)
        assert(fputc(c, to) == c);
    for (int at = 0; at < 9023; at += 4096) {
        int size = at < 8192 ? 4096 : 9023 - at;

        SAY("fgetc text offset=%d bytes=%d count=%d", at, size, size);
        SAY("fputc copy offset=%d bytes=%d count=%d", at, size, size);
    }
    SAY("fgetc text offset=9023 bytes=0 count=1");
    EXPECT(!fseek(from, 0, SEEK_SET), "fseek text offset=0");
    assert(ungetc(fgetc(from), from) == '4' && fgetc(from) == '4' && fgetc(from) == '2');
    SAY("fgetc text offset=0 bytes=2 count=3");
#ifdef __OPTIMIZE__
    assert(getc_unlocked(from) == ' ' && getc_unlocked(from) == '1');
    SAY("stdio_inline text offset=2 bytes=2 count=0");
#endif
    EXPECT(!fclose(from), "fclose text");
    EXPECT(!fclose(to), "fclose copy");
}

static void others(void)
{
    FILE *stream = open_stream("/dev/full", "w");
    char *text;
    size_t size;
    int ends[2];

    assert(!fwide(stream, 0));
    EXPECT(!fread(data, 1, hidden(2), stream), "fread /dev/full bytes=0 error=%d", EBADF);
    EXPECT(fputs("ab", stream) >= 0, "fputs /dev/full bytes=2");
    EXPECT(fclose(stream) && errno == ENOSPC, "fclose /dev/full error=%d", ENOSPC);
    EXPECT(!fopen("none", "r"), "fopen none error=2");
    assert(!pipe(ends));
    EXPECT((stream = fdopen(ends[1], "w")), "fdopen pipe");
    EXPECT(fputs("ab", stream) >= 0, "fputs pipe bytes=2");
    EXPECT((stream = tmpfile()), "tmpfile /tmp/#");
    assert((stream = open_memstream(&text, &size)) && fputs("ab", stream) >= 0 && !fclose(stream));
    free(text);
    assert((stream = fmemopen(data, 9, "w")) && fputs("ab", stream) >= 0 && !fclose(stream));

    EXPECT(puts("hello") >= 0, "puts out offset=0 bytes=6");
    EXPECT(printf("%d\n", 1) == 2, "printf out offset=6 bytes=2");
    EXPECT(!fflush(stdout), "fflush out");
    EXPECT(fprintf(stderr, "%d\n", 2) == 2, "fprintf out offset=8 bytes=2");
    EXPECT(printf("%d\n", 3) == 2, "printf out offset=10 bytes=2");
    EXPECT(write(1, "4\n", 2) == 2, "write out offset=10 bytes=2");
    EXPECT(printf("%d\n", 5) == 2, "printf out offset=14 bytes=2");
#ifdef __OPTIMIZE__
    EXPECT(putc_unlocked(' ', stdout) == ' ', "stdio_inline out offset=16 bytes=1 count=0");
#endif
}

int main(void)
{
    lines();
    at_random();
    characters();
    others();
    return 0;
}
