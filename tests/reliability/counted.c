/* Allocates in ways that jobs.sh can count. Usage: counted MODE NUMBER
 *   hold SIZE   allocates 500 blocks, creates "ready.SIZE", and waits for the file "go"
 *   exit 0      exits while a thread probes; the file "count" says how many probes returned
 *   vfork 0     probes before and after a vfork child calls exit
 *   late 0      probes twice, 1.5 s apart, with the clock's reading as a field, and is killed */
#include <fcntl.h>
#include <litl.h>
#include <litl_timer.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int hold(size_t size)
{
    char name[32];

    for (int i = 0; i < 500; i++) {
        void *volatile block = malloc(size);

        free(block);
    }
    snprintf(name, sizeof name, "ready.%zu", size);
    close(creat(name, 0666));
    for (int i = 0; i < 6000 && access("go", F_OK); i++)
        usleep(10000);
    return 0;
}

static void *probe_forever(void *count)
{
    for (uint64_t i = 1;; i++) {
        LITL_EVENT("tick");
        __atomic_store_n((uint64_t *)count, i, __ATOMIC_RELAXED);
    }
    return NULL;
}

static int exit_while_probing(void)
{
    int fd = open("count", O_RDWR | O_CREAT, 0666);
    uint64_t *count =
        ftruncate(fd, 8) ? MAP_FAILED : mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_t thread;

    if (count == MAP_FAILED || pthread_create(&thread, NULL, probe_forever, count))
        return 1;
    while (__atomic_load_n(count, __ATOMIC_RELAXED) < 10000)
        usleep(100);
    return 0;
}

static int exit_in_vfork_child(void)
{
    litl_start("run.litl");
    LITL_EVENT("before");
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
        exit(0);  /* NOLINT(clang-analyzer-unix.Vfork) */
    LITL_EVENT("after");
    _exit(litl_stop() ? 1 : 0);
}

static int probe_late(void)
{
    litl_start("run.litl");
    for (int i = 0; i < 2; i++) {
        usleep(i * 1500000);
        LITL_EVENT("now", LITL_UINT("clock", litl_get_time()));
    }
    return raise(SIGKILL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    if (!strcmp(argv[1], "hold"))
        return hold(strtoul(argv[2], NULL, 10));
    if (!strcmp(argv[1], "exit"))
        return exit_while_probing();
    return strcmp(argv[1], "vfork") ? probe_late() : exit_in_vfork_child();
}
