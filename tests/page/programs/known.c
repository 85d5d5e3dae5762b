/* Allocates amounts that figures.py knows. With an argument, it is killed while the mesh lives. */
#include <litl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static void *mesh[4], *kept[10];

static void read_cells(void)
{
    for (int i = 0; i < 3; i++)
        mesh[i] = malloc(MIB);
}

static void read_faces(void)
{
    mesh[3] = malloc(MIB);
}

static void load_mesh(void)
{
    read_cells();
    read_faces();
}

static void factor(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");

    free(malloc(4 * MIB * (1 + (rank ? strtoul(rank, NULL, 10) : 0))));
}

static void churn(void)
{
    for (int i = 0; i < 5000; i++)
        free(malloc(i ? 32 : 0)); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
}

static void remember(void)
{
    for (int i = 0; i < 10; i++)
        kept[i] = malloc(1023);
}

/* Two regions of 2 KiB, far apart. Nothing reads their addresses. */
static void fill_pool(void)
{
    const char *low = (const char *)0x10000, *high = (const char *)0x70000000;
    litl_id_t pool = litl_heap_define("pool");

    litl_heap_add_region(pool, low, 2048);
    litl_heap_add_region(pool, high, 2048);
    litl_heap_alloc(pool, low, 1024, "node", 0);
    LITL_EVENT("rest");
    usleep(200000);
    LITL_EVENT("rested");
    litl_heap_alloc(pool, high + 512, 512, "edge", 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    load_mesh();
    factor();
    if (argc > 1)
        raise(SIGKILL);
    if (mmap(NULL, 2 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        return 1;
    fill_pool();
    for (int i = 0; i < 4; i++)
        free(mesh[i]);
    churn();
    remember();
    return 0;
}
