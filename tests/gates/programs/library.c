/* Uses what the C library keeps memory for. With an argument, it also leaks. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <pwd.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static int leaks;
static void *volatile kept;

static void nothing(void)
{
}

static void *work(void *argument)
{
    printf("%s\n", strerror(ENOENT));
    pthread_exit(argument);
}

/* With -O2 it jumps to strdup, and so has no frame. */
static void *copy(void *text)
{
    return strdup(text);
}

static int compare(const void *a, const void *b)
{
    if (leaks)
        kept = malloc(33); /* callback */
    return *(const int *)a - *(const int *)b;
}

static void use_what_is_kept(void)
{
    pthread_t threads[4];
    time_t now = time(NULL);
    void *frames[4];
    wchar_t wide[8];

    setlocale(LC_ALL, "C.UTF-8");
    printf("%s %zu %d\n", ctime(&now), mbstowcs(wide, "abc", 8), backtrace(frames, 4));
    printf("%d %d\n", !getpwuid(getuid()), !getgrgid(getgid()));
    ungetc('a', stdin);
    setenv("SOME_NAME", "value", 1);
    for (int i = 0; i < 100; i++)
        atexit(nothing);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    void *library = dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    printf("%s\n", dlsym(library, "no such function") ? "" : dlerror());
    dlclose(library);
}

int main(int argc, char **argv)
{
    struct addrinfo *addresses, numeric = {.ai_flags = AI_NUMERICHOST};
    char *line = NULL, *text;
    size_t size = 0;
    pthread_t thread;
    regex_t pattern;
    void *copied;

    leaks = argc > 1;
    use_what_is_kept();
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
    pthread_create(&thread, NULL, copy, "in a thread");
    pthread_join(thread, &copied);
    char *name = strdup(argv[0]);                                   /* strdup */
    FILE *file = fopen("/etc/passwd", "r");                         /* fopen */
    DIR *folder = opendir(".");                                     /* opendir */
    iconv_t converter = iconv_open("UTF-16", "UTF-8");              /* iconv_open */
    locale_t locale = newlocale(LC_ALL_MASK, "C.UTF-8", NULL);      /* newlocale */
    int failed = getline(&line, &size, file) < 0;                   /* getline */
    failed |= asprintf(&text, "%d %s", argc, name) < 0;             /* asprintf */
    failed |= getaddrinfo("127.0.0.1", "80", &numeric, &addresses); /* getaddrinfo */
    failed |= regcomp(&pattern, "a*b", 0);                          /* regcomp */
    if (leaks || failed)
        return failed;
    free(copied);
    free(name);
    free(line);
    free(text);
    fclose(file);
    closedir(folder);
    iconv_close(converter);
    freelocale(locale);
    freeaddrinfo(addresses);
    regfree(&pattern);
    return 0;
}
