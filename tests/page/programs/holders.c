/* Takes a snapshot in which a global holds 600 KiB, two share 300 KiB, and 100 KiB are lost. */
#include <litl.h>
#include <stdlib.h>

void **scene, *menu;

static void **make(size_t kibibytes, const char *type)
{
    void **block = calloc(kibibytes, 1024);

    litl_heap_name(block, type, 0);
    return block;
}

static void build(void)
{
    scene = make(100, "mesh");
    void **second = scene[0] = make(100, "mesh");
    second[0] = make(400, "texture");
    second[1] = menu = make(300, "font");
    make(100, "draft");
} /* NOLINT(clang-analyzer-unix.Malloc) */

int main(void)
{
    build();
    return litl_snapshot() != 1;
}
